//! The manual's links, and its `sh` blocks, which run in page order, in a folder that has only
//! the project's traces.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use crate::support::{Sandbox, binary, root};

/// How the README starts the binary from a checkout.
const FROM_SOURCE: &str = "cargo run --";

#[cfg(unix)]
#[test]
fn the_commands_in_the_manual_work() {
    let pages = pages();
    let blocks_run: usize = thread::scope(|scope| {
        let runs: Vec<_> = pages
            .iter()
            .map(|page| scope.spawn(|| run_page(page)))
            .collect();
        runs.into_iter().map(|run| run.join().unwrap()).sum()
    });
    assert!(blocks_run > 0);
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    let mut links = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(
                page.with_file_name(target).exists(),
                "{}: {target}",
                page.display()
            );
            links += 1;
        }
    }
    assert!(links > 0);
}

fn pages() -> Vec<PathBuf> {
    let root = root();
    let docs = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let is_page = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "md");
    docs.chain([root.join("README.md")])
        .filter(is_page)
        .collect()
}

fn run_page(page: &Path) -> usize {
    let sandbox = Sandbox::new();
    #[cfg(unix)]
    std::os::unix::fs::symlink(root().join("traces"), sandbox.path("traces")).unwrap();
    let scripts = scripts(&fs::read_to_string(page).unwrap());
    let mut search = vec![binary().parent().unwrap().to_owned()];
    search.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    for script in &scripts {
        let done = Command::new("sh")
            .args(["-ec", script])
            .env("PATH", env::join_paths(&search).unwrap())
            .current_dir(sandbox.path(""))
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&done.stderr);
        assert!(
            done.status.success(),
            "{}:\n{script}\n{errors}",
            page.display()
        );
    }
    scripts.len()
}

/// The blocks that call `smsched`, without their lines that build, install or fetch it.
fn scripts(page: &str) -> Vec<String> {
    let sets_up = |line: &&str| {
        ["cargo ", "git ", "cd smsched"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    page.replace("\r\n", "\n")
        .replace(FROM_SOURCE, "smsched")
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next())
        .map(|block| Vec::from_iter(block.lines().filter(|line| !sets_up(line))).join("\n"))
        .filter(|script| script.contains("smsched "))
        .collect()
}

#[test]
fn the_readme_counts_the_fixes_that_held_on_a_fresh_seed() {
    let rows =
        include_str!("../../../validation/studies/verify_tuning/results/seed-1796.csv").lines();
    let fixes = Vec::from_iter(rows.filter(|row| row.split(',').nth(2) == Some("recommended")));
    let held = fixes.iter().filter(|row| row.ends_with(",true")).count();
    let claim = format!("in {held} of {} generated problems", fixes.len());
    assert!(
        include_str!("../../../README.md").contains(&claim),
        "{claim}"
    );
}
