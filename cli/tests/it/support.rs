//! Running the binary in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;
use tempfile::TempDir;

/// An empty folder in which commands run.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a copy of each file in these folders of the workspace.
    pub fn with(folders: &[&str]) -> Self {
        let sandbox = Self::new();
        for folder in folders {
            for entry in fs::read_dir(root().join(folder)).unwrap().flatten() {
                fs::copy(entry.path(), sandbox.0.path().join(entry.file_name())).unwrap();
            }
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in one of its folders, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// `smsched` with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(binary());
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path());
        command
    }

    pub fn run(&self, arguments: &str) -> Assert {
        self.command(arguments).assert()
    }

    /// The standard output of a command that must succeed.
    pub fn text(&self, arguments: &str) -> String {
        String::from_utf8(self.run(arguments).success().get_output().stdout.clone()).unwrap()
    }

    /// What a command that must succeed prints under `--json`.
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }

    /// The standard error of a command that must exit with `code`.
    pub fn failure(&self, arguments: &str, code: i32) -> String {
        String::from_utf8(self.run(arguments).code(code).get_output().stderr.clone()).unwrap()
    }
}

pub fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_smsched"))
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A built-in scenario's text, with each of `edits` made wherever it applies.
pub fn example_with(name: &str, edits: &[(&str, &str)]) -> String {
    let text = Sandbox::new().text(&format!("example {name}"));
    edits.iter().fold(text, |text, (from, to)| {
        assert_has(&text, from);
        text.replace(from, to)
    })
}

/// One task with a 1 ms kernel, and `task_keys` to say when it runs.
pub fn one_task(task_keys: &str) -> String {
    format!(
        "device = 'h100-sxm'\nduration = '100ms'\n[stream.s]\n\
         [kernel.k]\ngrid = 1\nblock = 32\nblock_time = '1ms'\n\
         [task.t]\nsteps = [{{ launch = 'k', stream = 's' }}]\n{task_keys}\n"
    )
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// The number lies within `share` of `wanted`.
#[track_caller]
pub fn assert_near(number: &Value, wanted: f64, share: f64) {
    let error = number.as_f64().unwrap() / wanted - 1.0;
    assert!(error.abs() <= share, "{number} for {wanted}");
}
