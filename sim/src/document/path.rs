//! Paths of keys, by which an error that is found after reading finds its line.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{is_word, key};

/// One step from a table or a list to a value in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    /// A word of the format, which a file may spell in any case.
    Word(&'static str),
    /// A name that the user chose.
    Name(String),
    Index(usize),
}

impl From<&'static str> for Key {
    fn from(word: &'static str) -> Self {
        Self::Word(word)
    }
}

impl From<&String> for Key {
    fn from(name: &String) -> Self {
        Self::Name(name.clone())
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl Key {
    /// The path as `task.control.steps[2]`.
    pub(crate) fn join(path: &[Self]) -> String {
        let parts = path.iter().map(|part| match part {
            Self::Word(word) => format!(".{word}"),
            Self::Name(name) => format!(".{}", key(name)),
            Self::Index(index) => format!("[{index}]"),
        });
        parts.collect::<String>().split_off(1)
    }

    fn matches(&self, written: &str) -> bool {
        match self {
            Self::Word(word) => is_word(written, word),
            Self::Name(name) => name == written,
            Self::Index(_) => false,
        }
    }
}

type Node<'a> = &'a Spanned<DeValue<'a>>;

/// The span of the value at `path`, or of the nearest one around it that the file has.
///
/// A key that the file lacks is skipped: it has its default, or the file uses a shorter form.
pub(crate) fn locate(source: &str, path: &[Key]) -> Option<Range<usize>> {
    let (first, rest) = path.split_first()?;
    let root = DeTable::parse(source).ok()?;
    let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
    // Several nodes, since `[Kernel.a]` and `[kernel.b]` are two tables to TOML.
    let mut nodes = children(&root, first);
    for key in rest {
        let next: Vec<_> = nodes.iter().flat_map(|node| children(node, key)).collect();
        if !next.is_empty() {
            nodes = next;
        }
    }
    nodes.first().map(|node| node.span())
}

fn children<'a>(node: Node<'a>, key: &Key) -> Vec<Node<'a>> {
    match (node.get_ref(), key) {
        (DeValue::Array(items), Key::Index(index)) => items.get(*index).into_iter().collect(),
        (DeValue::Table(table), _) => (table.iter())
            .filter(|(written, _)| key.matches(written.get_ref()))
            .map(|(_, value)| value)
            .collect(),
        _ => Vec::new(),
    }
}
