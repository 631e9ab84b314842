//! Users' names as parts of file names.

use std::collections::BTreeSet;

const LONGEST_NAME: usize = 48;

/// For each of a user's names, a short part of a file name that is safe in a path, a shell and a
/// Markdown link. No two are the same, even where the file system ignores letter case.
pub(crate) fn safe_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let distinct = |name| {
        let plain = plain_name(name);
        let mut candidate = plain.clone();
        let mut number = 1;
        while !taken.insert(candidate.to_lowercase()) {
            number += 1;
            candidate = format!("{plain}-{number}");
        }
        candidate
    };
    names.into_iter().map(distinct).collect()
}

fn plain_name(name: &str) -> String {
    let words: Vec<&str> = name
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        return "unnamed".into();
    }
    words.join("-").chars().take(LONGEST_NAME).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_distinct_and_cannot_leave_the_folder() {
        let names = safe_names(["../../a b", "A/B", "", "-rf", "scheduling-07"]);
        assert_eq!(names, ["a-b", "A-B-2", "unnamed", "rf", "scheduling-07"]);
    }
}
