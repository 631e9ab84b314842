//! Scenario files: as people type them, and as they get them wrong.

use smsched_sim::{
    Arrivals, Device, Distribution, Error, LateJobs, MAX_FILE_BYTES, Scenario, Step, Time, Warning,
    Work,
};

pub const SAMPLE: &str = include_str!("../data/scenario-v1.toml");

pub fn open(text: &str) -> Result<(Scenario, Vec<Warning>), Error> {
    let scenario = Scenario::parse(text)?;
    let warnings = scenario.check(&Device::built_in(&scenario.device)?)?;
    Ok((scenario, warnings))
}

pub fn edited(from: &str, to: &str) -> String {
    assert!(SAMPLE.contains(from), "{from}");
    SAMPLE.replace(from, to)
}

/// Each edit must get an error that has the cause in its own words, and points at the edited line.
fn assert_refused(cases: &[(&str, &str, &str)]) {
    for (from, to, cause) in cases {
        let text = edited(from, to);
        let error = open(&text).expect_err(to);
        let report = error.render("s.toml", &text);
        let line = SAMPLE[..SAMPLE.find(from).unwrap()].matches('\n').count() + 1;
        assert!(error.to_string().contains(cause), "{error}");
        assert!(report.contains(&format!("s.toml:{line}:")), "{report}");
    }
}

#[test]
fn the_frozen_version_1_scenario_still_opens() {
    let (scenario, warnings) = open(SAMPLE).unwrap();
    assert_eq!(warnings, []);
    let (bulk, control) = (&scenario.kernels[0], &scenario.tasks[1]);
    assert_eq!(
        (bulk.grid, bulk.shared_memory, bulk.carveout),
        (10_560, 16_384, Some(100))
    );
    let (low, high) = (Time::from_micros(160), Time::from_micros(240));
    assert_eq!(
        bulk.work,
        Work::BlockTime(Distribution::Uniform { low, high })
    );
    assert!(
        matches!(scenario.kernels[3].work, Work::Profiled(it) if it.memory == 0.4 && it.inferred)
    );
    assert_eq!(
        (control.arrivals, control.late),
        (Arrivals::Poisson, LateJobs::Drop)
    );
    assert_eq!(
        control.steps[1],
        Step::Wait {
            event: 1,
            stream: 1
        }
    );
    assert_eq!(
        control.steps[3],
        Step::DependentLaunch {
            kernel: 2,
            stream: 1
        }
    );
}

#[test]
fn a_scenario_reads_the_same_as_people_type_it() {
    let clean = Scenario::parse(SAMPLE).unwrap();
    for (from, to) in [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " \t\n\n"),
        ("# Version", "\u{feff}# Version"),
        ("version = 1\n", ""),
        (" = ", "\u{a0}=\u{a0}"),
        ("us\"", " µs\""),
        ("1.5ms", "1,5 MS"),
        ("\"h100-sxm\"", "\" h100-sxm \""),
        ("[kernel.urgent]", "[ Kernel.urgent ]"),
        ("shared_memory", "Shared-Memory"),
        ("\"16KiB\"", "16384"),
        ("launch = \"bulk\"", "LAUNCH = \" Bulk \""),
        ("wait = \"ready\"", "wait = \"Ready\""),
        ("\"yield\"", "\"Yield \""),
        ("\"to_device\"", "\"TO-DEVICE\""),
        ("true", "True"),
        ("priority = 0", "priority = \"Low\""),
        ("block = 256", "block = [256, 1, 1]"),
        ("[120, 88]", "[120, 88, 1]"),
        ("block = 256", "block = \"256\""),
        ("block = 256", "block = 2_56.0"),
        ("block = 256", "block = 0x100"),
        ("\"max-shared\"", "\"100 %\""),
    ] {
        assert_eq!(
            Scenario::parse(&edited(from, to)).as_ref(),
            Ok(&clean),
            "{to}"
        );
    }
}

#[test]
fn an_error_reads_like_rustcs() {
    let text = edited("fma_per_thread", "fma_per_tread");
    let error = open(&text).unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 28: unknown key `fma_per_tread`; did you mean `fma_per_thread`?"
    );
    let expected = "\
error: unknown key `fma_per_tread`
  --> s.toml:28:1
   |
28 | fma_per_tread = 4096
   | ^^^^^^^^^^^^^
   |
   = help: did you mean `fma_per_thread`?";
    assert_eq!(error.render("s.toml", &text), expected);
}

#[test]
fn what_cannot_be_read_is_refused_at_its_line() {
    assert_refused(&[
        (
            "version = 1",
            "version = 2\nnew_key = 1",
            "format version 2",
        ),
        ("\"30ms\"", "30", "no unit"),
        ("\"30ms\"", "30ms", "goes in quotes"),
        ("\"30ms\"", "“30ms”", "curly quotes"),
        ("\"30ms\"", "\"99999999999s\"", "too long"),
        ("\"50us\"", "\"-50us\"", "negative"),
        ("\"h100-sxm\"", "\"h10-sxm\"", "`h100-sxm`"),
        ("\"yield\"", "\"yeild\"", "did you mean `yield`"),
        ("\"16KiB\"", "\"16KB\"", "ambiguous"),
        ("[120, 88]", "[1, 2, 3, 4]", "at most 3"),
        ("[120, 88]", "[1, 70000]", "65,535"),
        ("[120, 88]", "[2000000000, 65535, 65535]", "2,147,483,647"),
        ("[120, 88]", "1.5", "whole number"),
        ("[120, 88]", "0", "grid"),
        ("block = 256", "block = 2048", "1,024"),
        (
            "launch = \"urgent\"",
            "launch = \"urgnet\"",
            "did you mean `urgent`",
        ),
        (
            "sync_event = \"ready\"",
            "sync_event = \"redy\"",
            "did you mean `ready`",
        ),
        ("cluster = 2", "compute = 0.5", "goes with `time_alone`"),
        (
            "{ sync = \"high\" }",
            "{ sync = \"high\", host = \"1us\" }",
            "a step of its own",
        ),
        (
            "{ sync_device = true }",
            "{ repeat = 2 }",
            "does not say what it does",
        ),
        ("repeat = 20, ", "", "`repeat` is missing"),
        ("repeat = 20", "repeat = 20, Repeat = 2", "given twice"),
    ]);
}

#[test]
fn what_cuda_would_refuse_is_refused_at_its_line() {
    assert_refused(&[
        ("connections = 16", "connections = 64", "at most 32"),
        ("sms = 8", "sms = 130", "8 to 128"),
        ("registers = 40", "registers = 256", "255 registers"),
        ("\"16KiB\"", "\"1MiB\"", "shared memory"),
        ("\"max-shared\"", "101", "at most 100"),
        ("cluster = 2", "cluster = 3", "whole clusters"),
        ("cluster = 2", "cluster = [8, 4]", "at most 16"),
        ("compute = 0.9", "compute = 90", "from 0 to 1"),
        (
            "\"160us\", \"240us\"",
            "\"240us\", \"160us\"",
            "shorter time first",
        ),
        (
            "{ launch = \"mixed\", stream = \"low\" }",
            "{ sync = \"low\", repeat = 2 }",
            "a graph cannot hold",
        ),
        (
            "wait = \"fork\"",
            "wait = \"ready\"",
            "no earlier step of this graph",
        ),
        ("wait = \"ready\"", "wait = \"fork\"", "can never be met"),
    ]);
    let older = open(&edited("h100-sxm", "a100")).unwrap_err().to_string();
    assert!(
        older.starts_with("kernel.urgent.cluster: a cluster needs compute capability 9.0"),
        "{older}"
    );
    let second_default = open(&edited(
        "[stream.legacy]",
        "[stream.a]\nkind = 'default'\n[stream.legacy]",
    ));
    assert!(
        second_default
            .unwrap_err()
            .to_string()
            .contains("default stream already")
    );
}

#[test]
fn what_is_past_a_limit_is_refused_at_its_line() {
    let nest = |count: u64, depth| {
        format!("{{ repeat = {count}, steps = [").repeat(depth)
            + "{ host = '1us' }"
            + &"] }".repeat(depth)
    };
    assert_refused(&[
        ("\"30ms\"", "\"10000000s\"", "one hour"),
        ("\"6ms\"", "\"0ms\"", "period must be longer than zero"),
        (
            "repeat = 20",
            "repeat = 9000000000000000000",
            "at most 10,000,000",
        ),
        ("repeat = 20", "repeat = 0", "at least 1"),
        ("[\"1us\", \"3us\"]", "[]", "at least 1"),
        (
            "[\"5us\", \"2us\"]",
            "[\"1ns\", \"1s\"]",
            "100 times its mean",
        ),
        ("{ sync_device = true }", &nest(1, 17), "nested too deeply"),
    ]);
    for (text, cause) in [
        (
            edited("{ sync_device = true }", &nest(10_000_000, 16)),
            "steps, and the limit",
        ),
        (
            edited("{ sync_device = true }", &nest(1, 100_000)),
            "not valid TOML",
        ),
        (
            edited("jobs = 4\n", "").replace("6ms", "1ns"),
            "jobs, and the limit",
        ),
        (
            edited("[120, 88]", "2000000000").replace("repeat = 2 ", "repeat = 99 "),
            "blocks, and the limit",
        ),
        (
            edited("240us", "1h").replace("repeat = 2 ", "repeat = 99 "),
            "hours, and the limit",
        ),
        (
            format!("{SAMPLE}[task.t]\nsteps = [{{ sync = 'low' }}]"),
            "never advances time",
        ),
        (
            format!("{SAMPLE}[task.t]\nsteps = [{{ host = {{ uniform = [0, '1ps'] }} }}]"),
            "never advances time",
        ),
        (" ".repeat(MAX_FILE_BYTES + 1), "32 MiB"),
        ("0,".repeat(5_000_000), "words and marks"),
        ("a.".repeat(100_000) + "a = 1", "not valid TOML"),
    ] {
        let error = open(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_limits_leave_room_for_a_large_trace_and_an_hour_at_a_kilohertz() {
    let mut text = "device = 'h100-sxm'\nduration = '1h'\n[stream.s]\n".to_owned();
    for index in 0..10_000 {
        text += &format!("[kernel.k{index}]\ngrid = 100000\nblock = 128\ntime_alone = '20us'\n");
    }
    text += "[task.tick]\nperiod = '1ms'\nsteps = [{ launch = 'k0', stream = 's' }]\n[task.trace]\nsteps = [\n";
    for index in 0..100_000 {
        text += &format!("  {{ launch = 'k{}', stream = 's' }},\n", index % 10_000);
    }
    assert_eq!(open(&(text + "]")).unwrap().0.tasks[1].steps.len(), 100_000);
}

#[test]
fn a_message_does_not_pass_on_control_characters() {
    let text = edited("launch = \"urgent\"", "launch = \"\\u001b[2J\"");
    let error = open(&text).unwrap_err();
    assert!(!format!("{error}{}", error.render("s.toml", &text)).contains('\u{1b}'));
}
