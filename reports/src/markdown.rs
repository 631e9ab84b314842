//! Users' text in Markdown.

/// `text` on one line, such that Markdown shows it as it is, in a table too.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`*_[]<>|#!&~$:@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_in_a_name_stays_text() {
        assert_eq!(super::escape("<b>[a](b)|\nc"), r"\<b\>\[a\](b)\| c");
    }
}
