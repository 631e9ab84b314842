//! A table whose keys may be in any case, and must all be known.

use toml::de::DeTable;

use super::{Value, is_word};
use crate::Error;
use crate::wording::{quoted, suggestion};

#[derive(Clone, Copy)]
pub(crate) struct Table<'a> {
    entries: &'a DeTable<'a>,
    /// The value that it is, to point at; none for the whole file.
    itself: Option<Value<'a>>,
}

impl<'a> Table<'a> {
    pub(super) fn root(entries: &'a DeTable<'a>) -> Self {
        Self {
            entries,
            itself: None,
        }
    }

    pub(super) fn nested(entries: &'a DeTable<'a>, itself: Value<'a>) -> Self {
        Self {
            entries,
            itself: Some(itself),
        }
    }

    pub(crate) fn values(self) -> impl Iterator<Item = Value<'a>> {
        self.entries
            .iter()
            .map(|(key, value)| Value::new(key, value))
    }

    /// Refuses any key but these, and names the nearest.
    pub(crate) fn allow(self, keys: &[&str]) -> Result<Self, Error> {
        let known = |value: &Value<'_>| keys.iter().any(|key| is_word(value.key(), key));
        match self.values().find(|value| !known(value)) {
            Some(value) => Err(value
                .key_error(format!("unknown key {}", quoted(value.key())))
                .help(suggestion(value.key(), keys))),
            None => Ok(self),
        }
    }

    pub(crate) fn get(self, key: &str) -> Result<Option<Value<'a>>, Error> {
        let mut found = self.values().filter(|value| is_word(value.key(), key));
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(second.key_error(format!("`{key}` is given twice"))),
            (first, None) => Ok(first),
        }
    }

    /// What `reader` makes of the value at `key`, where there is one.
    pub(crate) fn read<T>(
        self,
        key: &str,
        reader: impl FnOnce(Value<'a>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        self.get(key)?.map(reader).transpose()
    }

    /// The value at `key`. `example` is a value to suggest where it is missing.
    pub(crate) fn require(self, key: &str, example: &str) -> Result<Value<'a>, Error> {
        self.get(key)?.ok_or_else(|| {
            self.error(format!("`{key}` is missing"))
                .help(format!("add it, as in `{key} = {example}`"))
        })
    }

    /// The one of `keys` that the table has, with its value. Having two is an error.
    pub(crate) fn one_of<'k>(
        self,
        keys: &[&'k str],
    ) -> Result<Option<(&'k str, Value<'a>)>, Error> {
        let mut found = self.values().filter_map(|value| {
            let key = keys.iter().find(|key| is_word(value.key(), key))?;
            Some((*key, value))
        });
        match (found.next(), found.next()) {
            (Some((first, _)), Some((second, value))) => Err(value
                .key_error(format!("`{first}` and `{second}` cannot stand together"))
                .help("keep one of them here")),
            (first, _) => Ok(first),
        }
    }

    /// The values of every `[key.NAME]`, in file order, however each one spells `key`.
    pub(crate) fn sections(self, key: &str) -> Result<Vec<Value<'a>>, Error> {
        let mut sections = Vec::new();
        for group in self.values().filter(|value| is_word(value.key(), key)) {
            let named = format!("write each one as `[{key}.NAME]`, with its keys below");
            let group = group.table().map_err(|error| error.help(&named))?;
            for section in group.values() {
                section.table().map_err(|error| error.help(&named))?;
                sections.push(section);
            }
        }
        sections.sort_by_key(|section| section.position());
        Ok(sections)
    }

    pub(crate) fn error(self, cause: impl Into<String>) -> Error {
        match self.itself {
            Some(value) => value.error(cause),
            None => Error::new(cause),
        }
    }
}
