//! Users' names in sentences and in code.

use smsched_sim::printable;

const LONGEST_NAME: usize = 40;

/// A name in backquotes, short and on one line.
pub(crate) fn quoted(name: &str) -> String {
    let mut short: String = name.chars().take(LONGEST_NAME).collect();
    if short.len() < name.len() {
        short.push('…');
    }
    format!("`{}`", printable(&short))
}

/// A name as a C identifier, so that no name can become code or end a comment.
pub(crate) fn identifier(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let plain: String = name.chars().take(LONGEST_NAME).map(plain).collect();
    if plain.starts_with(|c: char| c.is_ascii_alphabetic()) {
        plain
    } else {
        format!("k_{plain}")
    }
}

/// `name`, with a number added where it is among `taken`.
pub(crate) fn fresh<'a>(name: &str, taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let is_free = |name: &String| !taken.clone().any(|it| it.eq_ignore_ascii_case(name));
    std::iter::once(name.to_owned())
        .chain((2..).map(|number| format!("{name}{number}")))
        .find(is_free)
        .expect("only so many names are taken")
}

/// A question that offers the one of `names` that is most like `wrong`, or else all of them.
pub(crate) fn suggestion(wrong: &str, names: &[&str]) -> String {
    let likeness = |name: &&&str| (strsim::jaro(wrong, name) * 100.0) as u32;
    match names.iter().max_by_key(likeness) {
        Some(name) if likeness(&name) >= 80 => format!("did you mean {}?", quoted(name)),
        Some(_) => {
            let names: Vec<_> = names.iter().take(12).map(|name| quoted(name)).collect();
            format!("choose from {}", names.join(", "))
        }
        None => "there is none to choose from".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_become_code() {
        assert_eq!(identifier("a(); /*\n"), "a_______");
        assert_eq!(identifier("3d"), "k_3d");
    }
}
