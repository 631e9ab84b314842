//! Pieces of the sentences in errors and warnings. They are for smsched's own crates.

/// The most characters of a user's text that a message repeats.
const LONGEST_QUOTE: usize = 60;
/// The most names that a message lists.
const LONGEST_LIST: usize = 20;

/// A user's text in backticks, cut where it is long.
pub fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text))
}

/// A user's text on one line, cut where it is long.
pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", printable(&text[..end])),
        None => printable(text),
    }
}

/// The text with its line breaks and control characters spelled out, as in `a\nb`, so that it stays
/// on one line and a terminal does not act on it.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}') {
            true => shown.extend(letter.escape_default()),
            false => shown.push(letter),
        }
    }
    shown
}

/// The number with commas between its thousands.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1_000), number % 1_000),
    }
}

/// The names in backticks, with commas between them.
pub fn listed(names: &[&str]) -> String {
    let shown: Vec<_> = names.iter().take(LONGEST_LIST).map(|n| quoted(n)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// What to say to someone who wrote `wrong` where one of `names` belongs.
pub fn suggestion(wrong: &str, names: &[&str]) -> String {
    match nearest(wrong, names) {
        Some(name) => format!("did you mean {}?", quoted(name)),
        None if names.is_empty() => "there is none to choose from".to_owned(),
        None => format!("choose from {}", listed(names)),
    }
}

/// The name that is most like `wrong`, where one is like it at all. The first wins a tie.
pub(crate) fn nearest<'a>(wrong: &str, names: &[&'a str]) -> Option<&'a str> {
    // Comparing costs the product of the lengths, and a mangled kernel name can be very long.
    let start = |text: &str| {
        text.trim()
            .chars()
            .take(200)
            .collect::<String>()
            .to_lowercase()
    };
    let wrong = start(wrong);
    (names.iter().rev())
        .map(|&name| (strsim::jaro_winkler(&wrong, &start(name)), name))
        .filter(|&(likeness, _)| likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
