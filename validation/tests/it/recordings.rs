//! Writing, finding and reading recordings.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use flate2::{Compression, read::GzEncoder};
use smsched_sim::{
    Device, Direction, LateJobs, OperationKind, Options, Origin, Run, Time, simulate,
};
use smsched_validation::{Layout, Suite, recording_files};
use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::sample::{self, read_changed, read_one};

/// The error from reading the sample with one text replaced in one file.
fn refusal(file: &str, from: &str, to: &str) -> String {
    let changed = read_changed(|name, text| match name == file {
        true => text.replacen(from, to, 1).into(),
        false => text.into(),
    });
    changed.expect_err(to).to_string()
}

fn each_cell(text: &str, delimiter: &str, change: impl Fn(&str) -> String) -> String {
    let row = |line: &str| Vec::from_iter(line.split(',').map(&change)).join(delimiter) + "\n";
    text.lines().map(row).collect()
}

fn grouped(cell: &str, separator: &str, fraction: &str) -> String {
    if cell.parse::<u64>().is_err() {
        return cell.into();
    }
    let groups = cell
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy);
    format!("\"{}{fraction}\"", Vec::from_iter(groups).join(separator))
}

#[test]
fn the_frozen_version_1_sample_is_read() {
    let run = sample::read().runs.remove(0);
    assert!(matches!(&run.origin, Origin::Gpu { driver, .. } if driver == "1.2.3"));
    assert_eq!(run.jobs[1].latency(), Time::from_nanos(1_035_678));
    assert!(run.jobs[2].dropped);
    let kinds = Vec::from_iter(run.operations.iter().map(|op| (op.kind, op.graph)));
    let expected = [
        (OperationKind::Kernel(0), None),
        (OperationKind::Record(0), None),
        (OperationKind::Copy(Direction::ToDevice), None),
        (OperationKind::Wait(0), None),
        (OperationKind::Graph, None),
        (OperationKind::Kernel(1), Some(4)),
        (OperationKind::DependentKernel(1), Some(4)),
    ];
    assert_eq!(kinds, expected);
    assert_eq!((run.blocks[3].operation, run.blocks[3].sm), (6, 125));
}

#[test]
fn the_writer_gives_the_frozen_sample_byte_for_byte() {
    let recording = sample::read();
    let files = recording_files(&recording.scenario, &recording.runs[0], &Layout::folder());
    let written = (files.iter()).map(|file| (&*file.name, str::from_utf8(&file.bytes).unwrap()));
    assert_eq!(Vec::from_iter(written), sample::FILES[1..]);
}

#[test]
fn csv_files_read_the_same_however_they_were_saved() {
    type Save = fn(&str) -> String;
    let variants: [(&str, Save); 12] = [
        ("CRLF and a mark", |text| {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
        }),
        ("CR", |text| text.replace('\n', "\r")),
        ("capitals", str::to_uppercase),
        ("spaces", |text| {
            each_cell(text, ",", |cell| format!(" {cell} "))
        }),
        ("blank rows", |text| text.replace('\n', "\n\n,,,\n")),
        ("a title", |text| format!("Run 3, Monday\n\n{text}")),
        ("tabs", |text| text.replace(',', "\t")),
        ("German", |text| {
            each_cell(text, ";", |cell| grouped(cell, ".", ",00"))
        }),
        ("French", |text| {
            each_cell(text, ";", |cell| grouped(cell, "\u{202f}", ""))
        }),
        ("English", |text| {
            each_cell(text, ",", |cell| grouped(cell, ",", ""))
        }),
        ("columns reversed", |text| {
            let row = |line: &str| Vec::from_iter(line.rsplit(',')).join(",") + "\n";
            text.lines().map(row).collect()
        }),
        ("rows reversed", |text| {
            let (header, rows) = text.split_once('\n').unwrap();
            Vec::from_iter([header].into_iter().chain(rows.lines().rev())).join("\n")
        }),
    ];
    let clean = sample::read().runs;
    for (variant, change) in variants {
        let read = read_changed(|name, text| match name.ends_with(".csv") {
            true => change(text).into(),
            false => text.into(),
        });
        assert_eq!(read.map(|read| read.runs).as_ref(), Ok(&clean), "{variant}");
    }
}

#[test]
fn what_cannot_be_read_right_is_refused_with_its_cause() {
    for (file, from, to, cause) in [
        (
            "jobs.csv",
            "1135678",
            "1.14E+06",
            "line 3: `end_ns` is \"1.14E+06\", so digits were lost",
        ),
        ("jobs.csv", "1135678", "1,135,678", "beyond the last column"),
        ("jobs.csv", "1135678", "1135.678", "whole number"),
        ("jobs.csv", "1135678", "5", "ends before its release"),
        (
            "jobs.csv",
            "1135678",
            "1790000000000000000",
            "from the run's start",
        ),
        ("jobs.csv", "end_ns", "end_us", "lacks `end_ns`"),
        ("jobs.csv", "dropped", "end_ns", "two columns"),
        (
            "jobs.csv",
            "control",
            "contrl",
            "It has \"background\", \"control\"",
        ),
        ("jobs.csv", "task", "PK\x03\x04", "workbook"),
        (
            "blocks.csv",
            "2,0,125,1120400,1130416\n",
            "",
            "3 rows, and was written with 4",
        ),
        (
            "blocks.csv",
            "2,0,125",
            "7,0,125",
            "launch 7 is not in launches.csv",
        ),
        (
            "launches.csv",
            "2,control",
            "1,control",
            "two rows are launch 1",
        ),
        ("launches.csv", "5,4,0", "5,3,0", "graph 3 is missing"),
        ("operations.csv", "wait", "sleep", "must be one of"),
        (
            "origin.txt",
            "version = 1",
            "version = 2\nnew_key = 0",
            "format version 2",
        ),
        ("scenario.toml", "grid = 2", "gird = 2", "grid"),
    ] {
        let message = refusal(file, from, to);
        assert!(message.contains(cause), "{to}: {message}");
    }
}

#[test]
fn a_time_just_before_the_start_counts_as_the_start() {
    let read = read_changed(|_, text| text.replace(",400,", ",-400,").into());
    assert_eq!(read.unwrap().runs[0].operations[0].called, Time::ZERO);
}

#[test]
fn jobs_that_jitter_released_out_of_turn_keep_their_numbers() {
    let mut scenario = sample::read().scenario;
    scenario.duration = Time::from_millis(20);
    let task = &mut scenario.tasks[0];
    (task.period, task.jitter) = (Some(Time::from_millis(1)), Time::from_millis(3));
    (task.jobs, task.late) = (None, LateJobs::Queue);
    scenario.tasks.truncate(1);
    let device = Device::built_in("h100-sxm").unwrap();
    let run = simulate(&scenario, &device, &Options::default())
        .unwrap()
        .run;
    let folder = TempDir::new().unwrap();
    sample::write(folder.path(), &scenario, &run, &Layout::folder());
    let releases = |run: &Run| Vec::from_iter(run.jobs.iter().map(|job| job.release.nanos()));
    assert!(!releases(&run).is_sorted());
    assert_eq!(
        releases(&read_one(folder.path()).unwrap().runs[0]),
        releases(&run)
    );
}

#[test]
fn names_stay_text_and_read_back() {
    let mut recording = sample::read();
    let (scenario, run) = (&mut recording.scenario, &mut recording.runs[0]);
    scenario.tasks[0].name = "=1+1".into();
    scenario.tasks[1].name = "'=1+1".into();
    scenario.kernels[0].name = "gemm<a, b>; \"ü\"".into();
    scenario.streams[0].name = "@low".into();
    run.origin = Origin::Model {
        device: "a \"b\"".into(),
        validated: false,
        seed: u64::MAX,
    };
    let folder = TempDir::new().unwrap();
    sample::write(folder.path(), scenario, run, &Layout::suite("../odd"));
    let jobs = fs::read_to_string(folder.path().join("_._odd.jobs.csv")).unwrap();
    assert!(
        jobs.contains("\n'=1+1,0,") && jobs.contains("\n''=1+1,"),
        "{jobs}"
    );
    assert_eq!(read_one(folder.path()).unwrap().runs, recording.runs);
}

#[test]
fn a_suite_holds_repeats_compressed_files_and_folders() {
    let (recording, root) = (sample::read(), TempDir::new().unwrap());
    let (scenario, run, path) = (&recording.scenario, &recording.runs[0], root.path());
    for (name, runs) in [("a", 3), ("b.repeat", 1)] {
        (0..runs).for_each(|n| sample::write(path, scenario, run, &Layout::suite(name).run(n)));
    }
    let (plain, mut gzip) = (path.join("a.repeat.jobs.csv"), Vec::new());
    let mut encoder = GzEncoder::new(fs::File::open(&plain).unwrap(), Compression::fast());
    encoder.read_to_end(&mut gzip).unwrap();
    fs::write(path.join("a.repeat.jobs.csv.gz"), gzip).unwrap();
    fs::remove_file(plain).unwrap();
    fs::create_dir(path.join("c")).unwrap();
    sample::write(&path.join("c"), scenario, run, &Layout::folder());

    let suites = Suite::find(&[path.into(), path.join("a.toml")]).unwrap();
    let read = suites[0]
        .recordings
        .iter()
        .map(|stored| stored.read().unwrap());
    let found = Vec::from_iter(read.map(|read| (read.name, read.runs)));
    let expected = [("a", 3), ("b.repeat", 1), ("c", 1)];
    assert_eq!(
        found,
        expected.map(|(name, runs)| (name.into(), vec![run.clone(); runs]))
    );
    assert_eq!(read_one(&path.join("a.blocks.csv")).unwrap().runs.len(), 3);
}

/// Packs the sample as the recording `a`, with this before each file's name.
fn pack(archive: &Path, prefix: &str) {
    let (recording, layout) = (sample::read(), Layout::suite("a"));
    let files = recording_files(&recording.scenario, &recording.runs[0], &layout).into_iter();
    let others = [
        (layout.scenario_file(), recording.scenario.to_toml().into()),
        ("._a.jobs.csv".into(), b"what macOS adds".to_vec()),
    ];
    let mut zip = ZipWriter::new(fs::File::create(archive).unwrap());
    for (name, bytes) in files.map(|it| (it.name, it.bytes)).chain(others) {
        zip.start_file(format!("{prefix}{name}"), SimpleFileOptions::default())
            .unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap();
}

#[test]
fn an_archive_reads_as_its_files_do_however_it_was_packed() {
    let root = TempDir::new().unwrap();
    let archive = root.path().join("Mine.ZIP");
    for prefix in ["", "./", "suite/", r"runs\suite\"] {
        pack(&archive, prefix);
        assert_eq!(read_one(&archive).unwrap().runs, sample::read().runs);
    }
    let bytes = fs::read(&archive).unwrap();
    fs::write(&archive, &bytes[..bytes.len() / 2]).unwrap();
    let error = read_one(&archive).unwrap_err().to_string();
    assert!(
        error.contains("Mine.ZIP: cannot open it as a zip"),
        "{error}"
    );
}

#[test]
fn a_packed_suite_is_one_with_the_files_beside_it() {
    let root = TempDir::new().unwrap();
    let (folder, archive) = (root.path(), root.path().join("recordings.zip"));
    pack(&archive, "");
    fs::write(folder.join("expected.txt"), "not TOML").unwrap();
    for path in [folder.into(), archive, folder.join("a.toml")] {
        assert_eq!(read_one(&path).unwrap().runs, sample::read().runs);
        assert!(Suite::find(&[path]).unwrap()[0].expected().is_err());
    }
    let missing = read_one(&folder.join("b.toml")).unwrap_err().to_string();
    assert!(missing.contains("b.toml: cannot open it"), "{missing}");
    fs::write(folder.join("a.toml"), "not TOML").unwrap();
    assert!(read_one(folder).is_err());
}

#[test]
fn a_file_left_from_an_earlier_run_is_not_read() {
    let (mut recording, folder) = (sample::read(), TempDir::new().unwrap());
    sample::write(
        folder.path(),
        &recording.scenario,
        &recording.runs[0],
        &Layout::folder(),
    );
    recording.runs[0].blocks.clear();
    sample::write(
        folder.path(),
        &recording.scenario,
        &recording.runs[0],
        &Layout::folder(),
    );
    assert_eq!(read_one(folder.path()).unwrap().runs, recording.runs);
}

#[test]
fn jobs_alone_are_a_recording_once_their_scenario_is_beside_them() {
    let folder = TempDir::new().unwrap();
    let problem = || read_one(folder.path()).unwrap_err().to_string();
    assert!(problem().contains("no recording here"));
    fs::write(folder.path().join("x.jobs.csv"), sample::FILES[1].1).unwrap();
    assert!(problem().contains("as x.toml"));
    fs::write(folder.path().join("x.toml"), sample::FILES[0].1).unwrap();
    let run = read_one(folder.path()).unwrap().runs.remove(0);
    assert_eq!(
        (run.origin, run.jobs.len(), run.blocks_run),
        (Origin::Unknown, 3, 4)
    );
}
