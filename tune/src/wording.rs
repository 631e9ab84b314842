//! Users' names in sentences and in code.

pub(crate) use smsched_sim::wording::{quoted, suggestion};

const LONGEST_NAME: usize = 40;
/// Words of C++ and Python that people call streams and kernels.
const TAKEN: &str = "default main long short in class new delete global async return switch import";

/// A name as a C identifier, so that no name can become code or end a comment.
pub(crate) fn identifier(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let plain: String = name.chars().take(LONGEST_NAME).map(plain).collect();
    if plain.starts_with(|c: char| c.is_ascii_alphabetic())
        && !TAKEN.split(' ').any(|it| it == plain)
    {
        plain
    } else {
        format!("k_{plain}")
    }
}

/// Whether a name from the source, such as `ns::blur<3, float>`, can stand in code as it is.
pub(crate) fn is_symbol(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_:<>, -".contains(c);
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.chars().all(is_plain)
}

/// `name`, with a number added where it is among `taken`.
pub(crate) fn fresh<'a>(name: &str, taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let is_free = |name: &String| !taken.clone().any(|it| it.eq_ignore_ascii_case(name));
    std::iter::once(name.to_owned())
        .chain((2..).map(|number| format!("{name}{number}")))
        .find(is_free)
        .expect("only so many names are taken")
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
