//! One value of a file, read as the type that its key calls for.

use std::borrow::Cow;

use toml::Spanned;
use toml::de::{DeString, DeValue};

use super::{Table, is_word};
use crate::units::{Number, parse_rate};
use crate::wording::{quoted, suggestion};
use crate::{Error, Time, parse_bytes};

#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    /// Its key, or that of the list that it is in.
    key: &'a Spanned<DeString<'a>>,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Value<'a> {
    pub(super) fn new(key: &'a Spanned<DeString<'a>>, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { key, value }
    }

    pub(crate) fn key(self) -> &'a str {
        self.key.get_ref()
    }

    pub(super) fn position(self) -> usize {
        self.key.span().start
    }

    pub(crate) fn error(self, cause: impl Into<String>) -> Error {
        self.blame(Error::new(cause))
    }

    /// Points `error` at this value.
    pub(crate) fn blame(self, error: Error) -> Error {
        error.at(self.value.span())
    }

    pub(crate) fn key_error(self, cause: impl Into<String>) -> Error {
        Error::new(cause).at(self.key.span())
    }

    fn mismatch(self, wanted: &str) -> Error {
        let found = match self.as_text() {
            Some(text) => quoted(&text),
            None => kind(self.value.get_ref()).to_owned(),
        };
        self.error(format!(
            "{} takes {wanted}, not {found}",
            quoted(self.key())
        ))
    }

    pub(crate) fn as_table(self) -> Option<Table<'a>> {
        Some(Table::nested(self.value.get_ref().as_table()?, self))
    }

    pub(crate) fn table(self) -> Result<Table<'a>, Error> {
        self.as_table().ok_or_else(|| self.mismatch("a table"))
    }

    pub(crate) fn is_list(self) -> bool {
        self.value.get_ref().is_array()
    }

    /// What `reader` makes of each item of this list.
    pub(crate) fn list<T>(
        self,
        reader: impl FnMut(Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let items = self.value.get_ref().as_array();
        let items = items.ok_or_else(|| self.mismatch("a list in square brackets"))?;
        items
            .iter()
            .map(|value| Self { value, ..self })
            .map(reader)
            .collect()
    }

    /// A list of exactly `N` times. `meaning` says what they are.
    pub(crate) fn times<const N: usize>(self, meaning: &str) -> Result<[Time; N], Error> {
        let wrong = || self.error(format!("{} takes {N} times: {meaning}", quoted(self.key())));
        if !self.is_list() {
            return Err(wrong());
        }
        self.list(Self::time)?.try_into().map_err(|_| wrong())
    }

    /// The text of a string or a number, so that it does not matter whether a number is quoted.
    fn as_text(self) -> Option<Cow<'a, str>> {
        match self.value.get_ref() {
            DeValue::String(text) => Some(Cow::Borrowed(text.as_ref())),
            DeValue::Float(number) => Some(number.as_str().into()),
            DeValue::Integer(number) if number.radix() == 10 => Some(number.as_str().into()),
            DeValue::Integer(number) => {
                let number = u128::from_str_radix(number.as_str(), number.radix());
                Some(number.unwrap_or(u128::MAX).to_string().into())
            }
            _ => None,
        }
    }

    fn scalar(self, wanted: &str) -> Result<Cow<'a, str>, Error> {
        self.as_text().ok_or_else(|| self.mismatch(wanted))
    }

    pub(crate) fn text(self) -> Result<Cow<'a, str>, Error> {
        self.scalar("text in quotes")
    }

    /// Whether this is the format's word `word`.
    pub(crate) fn is(self, word: &str) -> bool {
        self.value
            .get_ref()
            .as_str()
            .is_some_and(|text| is_word(text, word))
    }

    /// What the word that this is stands for.
    pub(crate) fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T, Error> {
        if let Some((_, chosen)) = choices.iter().find(|(word, _)| self.is(word)) {
            return Ok(*chosen);
        }
        let text = self.text()?;
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        Err(self
            .error(format!(
                "{} cannot be {}",
                quoted(self.key()),
                quoted(&text)
            ))
            .help(suggestion(&text, &words)))
    }

    pub(crate) fn flag(self) -> Result<bool, Error> {
        match self.value.get_ref().as_bool() {
            Some(flag) => Ok(flag),
            None if self.is("true") || self.is("false") => Ok(self.is("true")),
            None => Err(self.mismatch("true or false")),
        }
    }

    fn parsed<T>(self, wanted: &str, parse: impl Fn(&str) -> Result<T, Error>) -> Result<T, Error> {
        parse(&self.scalar(wanted)?).map_err(|error| self.blame(error))
    }

    pub(crate) fn time(self) -> Result<Time, Error> {
        self.parsed("a time with its unit, such as \"200us\"", str::parse)
    }

    pub(crate) fn bytes<T: TryFrom<u64>>(self) -> Result<T, Error> {
        self.narrowed(Some(self.parsed("a size, such as \"16KiB\"", parse_bytes)?))
    }

    pub(crate) fn rate(self) -> Result<f64, Error> {
        self.parsed("a rate, such as \"55GB/s\"", parse_rate)
    }

    /// A number that is not negative, and whether a percent sign follows it.
    fn magnitude(self, wanted: &str) -> Result<(Number, bool), Error> {
        let (number, unit) = self.parsed(wanted, |text| Number::split(text, wanted))?;
        match unit.as_str() {
            "" | "%" => Ok((number, unit == "%")),
            _ => Err(self.mismatch(wanted)),
        }
    }

    /// A number that is not negative, or a percentage: `0.4` or `"40%"`.
    pub(crate) fn number(self) -> Result<f64, Error> {
        let (number, percent) = self.magnitude("a number")?;
        Ok(number.shifted(if percent { -2 } else { 0 }))
    }

    /// A whole number that is not negative.
    pub(crate) fn count<T: TryFrom<u64>>(self) -> Result<T, Error> {
        match self.magnitude("a whole number")? {
            (number, false) => self.whole(number),
            (_, true) => Err(self.mismatch("a whole number")),
        }
    }

    /// A whole number of percent: `50` or `"50%"`.
    pub(crate) fn percent(self, wanted: &str) -> Result<u32, Error> {
        self.whole(self.magnitude(wanted)?.0)
    }

    /// Any number of percent: `12.5` or `"12.5%"`.
    pub(crate) fn percentage(self) -> Result<f64, Error> {
        Ok(self.magnitude("a percentage")?.0.shifted(0))
    }

    /// A whole number of either sign.
    pub(crate) fn integer(self, wanted: &str) -> Result<i32, Error> {
        let text = self.scalar(wanted)?.trim().replace('−', "-");
        let number: f64 = text.parse().map_err(|_| self.mismatch(wanted))?;
        match number as i32 {
            whole if f64::from(whole) == number => Ok(whole),
            _ => Err(self.mismatch(wanted)),
        }
    }

    fn whole<T: TryFrom<u64>>(self, number: Number) -> Result<T, Error> {
        match number.times(1) {
            Some((_, false)) => Err(self.mismatch("a whole number")),
            whole => self.narrowed(whole.map(|(whole, _)| whole)),
        }
    }

    fn narrowed<T: TryFrom<u64>>(self, number: Option<u64>) -> Result<T, Error> {
        number
            .and_then(|number| number.try_into().ok())
            .ok_or_else(|| {
                self.error(format!(
                    "this is too large for {}: it is far past the limit",
                    quoted(self.key())
                ))
            })
    }
}

/// What kind of value this is, for errors.
fn kind(value: &DeValue<'_>) -> &'static str {
    match value {
        DeValue::String(_) => "text",
        DeValue::Integer(_) | DeValue::Float(_) => "a number",
        DeValue::Boolean(_) => "true or false",
        DeValue::Datetime(_) => "a date",
        DeValue::Array(_) => "a list",
        DeValue::Table(_) => "a table",
    }
}
