//! What all commands share, and the small ones.

use std::fs::File;

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use crate::support::{Sandbox, assert_has, example_with};

#[test]
fn every_command_has_an_example_in_its_help() {
    let sandbox = Sandbox::new();
    let help = sandbox.text("--help");
    let list = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    let entries = list.lines().filter(|line| !line.starts_with("   "));
    let commands: Vec<&str> = entries
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(commands.contains(&"occupancy"));
    for command in commands.into_iter().filter(|command| *command != "help") {
        let help = sandbox.text(&format!("{command} --help"));
        assert_has(
            help.split("Example").nth(1).unwrap_or(""),
            &format!("smsched {command}"),
        );
    }
}

#[test]
fn an_unknown_flag_exits_with_2() {
    assert_has(&Sandbox::new().failure("occupancy --blok 32", 2), "--block");
}

#[test]
fn a_misspelt_example_gets_the_nearest_name() {
    assert_has(&Sandbox::new().failure("example overun", 2), "`overrun`");
}

#[test]
fn every_example_is_listed_with_its_first_line() {
    let sandbox = Sandbox::new();
    let listed = sandbox.json("example");
    let examples = listed["examples"].as_array().unwrap();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    assert_eq!(examples.len(), files.count());
    for example in examples {
        let text = example_with(example["name"].as_str().unwrap(), &[]);
        assert!(text.starts_with(&format!("# {}", example["summary"].as_str().unwrap())));
    }
}

#[test]
fn completions_know_the_flags() {
    assert_has(&Sandbox::new().text("completions bash"), "--shared-memory");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Sandbox::new()
        .command("example overrun")
        .stdout(writer)
        .assert()
        .success()
        .stderr("");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_behind_standard_output_is_reported() {
    for arguments in [
        "example overrun",
        "example --json",
        "completions zsh",
        "--help",
    ] {
        let full = File::create("/dev/full").unwrap();
        let done = Sandbox::new()
            .command(arguments)
            .stdout(full)
            .assert()
            .code(2);
        assert_has(
            &String::from_utf8_lossy(&done.get_output().stderr),
            "cannot write to standard output",
        );
    }
}

#[test]
fn occupancy_takes_bytes_or_units_and_names_the_limit() {
    let sandbox = Sandbox::new();
    let in_bytes = sandbox.json("occupancy --device h100-sxm --block 256 --shared-memory 49152");
    assert_eq!(in_bytes["blocks_per_sm"], 4);
    assert_eq!(in_bytes["limited_by"], json!(["shared_memory"]));
    assert_eq!(
        in_bytes,
        sandbox.json("occupancy --device H100-SXM --block 16x16 --shared-memory 48KiB")
    );
}

#[test]
fn a_block_that_cannot_launch_is_an_answer_and_not_an_error() {
    let sandbox = Sandbox::new();
    let arguments = "occupancy --device h100-sxm --block 1024 --registers 128 --out out";
    assert_eq!(sandbox.json(arguments)["blocks_per_sm"], 0);
    assert_has(&sandbox.text(arguments), "cannot launch");
    assert_eq!(sandbox.list("out"), ["occupancy.png"]);
}

#[test]
fn a_block_size_with_a_thousands_separator_is_not_misread() {
    assert_has(
        &Sandbox::new().failure("occupancy --device t4 --block 1,024", 2),
        "one number or two",
    );
}

#[test]
fn a_misspelt_device_gets_the_nearest_name() {
    assert_has(
        &Sandbox::new().failure("occupancy --device h10-sxm --block 32", 2),
        "h100-sxm",
    );
}

#[test]
fn the_schema_is_json_that_describes_scenarios() {
    let schema: serde_json::Value = serde_json::from_str(&Sandbox::new().text("schema")).unwrap();
    assert!(schema["properties"]["kernel"].is_object());
}
