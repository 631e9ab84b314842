//! This process's file of records.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, process};

use crate::protocol::{self, kind};

static LOG: OnceLock<(u32, Option<File>)> = OnceLock::new();

pub(crate) fn open() {
    let create = || {
        let path = Path::new(&env::var_os(protocol::FOLDER)?).join(process::id().to_string());
        File::options().append(true).create(true).open(path).ok()
    };
    LOG.get_or_init(|| (process::id(), create()));
}

pub(crate) fn is_own() -> bool {
    LOG.get().is_some_and(|(owner, _)| *owner == process::id())
}

pub(crate) fn add_entry(entries: &mut Vec<u8>, record: &[u8], name: &[u8]) {
    entries.extend(
        [record, name]
            .map(|it| (it.len() as u32).to_le_bytes())
            .as_flattened(),
    );
    entries.extend(record);
    entries.extend(name);
}

/// A full disk must not stop the program. The reader notices an entry that is cut short.
pub(crate) fn write(entries: &[u8]) {
    if let Some(mut file) = LOG.get().and_then(|(_, file)| file.as_ref()) {
        let _ = file.write_all(entries);
    }
}

pub(crate) fn problem(text: &str) {
    let mut entry = Vec::new();
    add_entry(&mut entry, &kind::PROBLEM.to_le_bytes(), text.as_bytes());
    write(&entry);
}
