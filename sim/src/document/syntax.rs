//! From text to TOML: limits on size, tidying, and help with common slips.

use std::borrow::Cow;
use std::ops::Range;

use toml::Spanned;
use toml::de::DeTable;
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::MAX_FILE_BYTES;
use crate::Error;
use crate::wording::grouped;

/// The parser's memory grows with the tokens, which can be as short as a byte. A step has about 20.
const MAX_TOKENS: usize = 8_000_000;

pub(super) fn check_size(text: &str, format: &str) -> Result<(), Error> {
    let limit = if text.len() > MAX_FILE_BYTES {
        format!("{} MiB", MAX_FILE_BYTES >> 20)
    } else if text.len() > MAX_TOKENS && Source::new(text).lex().nth(MAX_TOKENS).is_some() {
        format!("{} words and marks", grouped(MAX_TOKENS as u64))
    } else {
        return Ok(());
    };
    Err(Error::new(format!(
        "the {format} is too large: the limit is {limit}"
    )))
}

/// The text without what editors and web pages add and TOML forbids. Spans count in this text.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text.trim_start_matches('\u{feff}'));
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if text.contains(is_unusual_space) {
        text = text.replace(is_unusual_space, " ").into();
    }
    if ["True", "TRUE", "False", "FALSE"]
        .iter()
        .any(|word| text.contains(word))
    {
        text = lower_booleans(&text).into();
    }
    text
}

/// Turns `= True`, as Python and spreadsheets write it, into `= true`.
fn lower_booleans(text: &str) -> String {
    let mut lowered = text.to_owned();
    let mut after_equals = false;
    for token in Source::new(text)
        .lex()
        .filter(|it| it.kind() != TokenKind::Whitespace)
    {
        if after_equals
            && let Some(word) = lowered.get_mut(token.span().start()..token.span().end())
            && (word.eq_ignore_ascii_case("true") || word.eq_ignore_ascii_case("false"))
        {
            word.make_ascii_lowercase();
        }
        after_equals = token.kind() == TokenKind::Equals;
    }
    lowered
}

pub(super) fn is_unusual_space(letter: char) -> bool {
    (letter.is_whitespace() && !letter.is_ascii()) || matches!(letter, '\u{200b}' | '\u{feff}')
}

pub(super) fn parse(text: &str) -> Result<Spanned<DeTable<'_>>, Error> {
    DeTable::parse(text).map_err(|error| syntax_error(text, &error))
}

fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let plain = Error::new(format!("this is not valid TOML: {}", error.message()));
    let Some(span) = error.span() else {
        return plain;
    };
    match syntax_help(text, &span) {
        Some(help) => plain.help(help).at(span),
        None => plain.at(span),
    }
}

fn syntax_help(text: &str, span: &Range<usize>) -> Option<&'static str> {
    let start = text.get(..span.start)?.rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next()?;
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    let starts_with_digit = value.starts_with(|c: char| c.is_ascii_digit());
    if line.contains(['“', '”', '„', '‘', '’']) {
        Some("this line has curly quotes, as word processors write them: use straight ones (\")")
    } else if line.contains(['−', '–']) {
        Some("this line has a typeset dash: use a plain minus sign (-)")
    } else if starts_with_digit && value.contains(char::is_alphabetic) {
        Some("a number with a unit goes in quotes, as in \"200us\"")
    } else if starts_with_digit && value.contains([',', ' ']) {
        Some("write a number with a point for decimals, and nothing between thousands")
    } else if value.starts_with('"') && value.contains('\\') {
        Some("a path with backslashes goes in single quotes, as in 'C:\\gpus\\mine.toml'")
    } else {
        None
    }
}
