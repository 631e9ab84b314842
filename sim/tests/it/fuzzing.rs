//! Damaged files get an answer or an error, never a panic. `PROPTEST_CASES` makes the hunt longer.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use smsched_sim::{Device, Error, Scenario, decode_text};

use crate::{profiles, reading};

const VALUES: &[&str] = &[
    "0",
    "1",
    "-1",
    "3",
    "1024",
    "65536",
    "4294967295",
    "4294967296",
    "18446744073709551615",
    "1e308",
    "nan",
    "-inf",
    "0xffffffffffffffffffffffffffffffffff",
    "''",
    "'0us'",
    "'1ps'",
    "'1h'",
    "'1e-9999s'",
    "'9e9999GB/s'",
    "'1TiB'",
    "'rest'",
    "'none'",
    "'low'",
    "'µ\t界'",
    "[]",
    "[0]",
    "[[]]",
    "[4294967295, 65535, 65535]",
    "{}",
    "{ measured = {} }",
    "True",
    "1979-05-27",
    "\"\"\"\n\n\"\"\"",
];

pub fn seeded(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig::default();
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (cases, RngSeed::Fixed(1));
    }
    config.failure_persistence = None;
    config
}

#[derive(Clone, Debug)]
enum Damage {
    /// Still TOML, so that it gets past the parser.
    Value(Index, &'static str),
    DropLine(Index),
    Bytes(Index, usize, Vec<u8>),
    Cut(Index),
}

fn damage() -> impl Strategy<Value = Vec<Damage>> {
    let bytes = prop_oneof![
        vec(any::<u8>(), 0..4),
        "(?s).{0,3}|\\PC{150}".prop_map(String::into_bytes)
    ];
    let one = prop_oneof![
        8 => (any::<Index>(), select(VALUES)).prop_map(|(at, value)| Damage::Value(at, value)),
        2 => any::<Index>().prop_map(Damage::DropLine),
        3 => (any::<Index>(), 0..4_usize, bytes).prop_map(|(at, old, new)| Damage::Bytes(at, old, new)),
        1 => any::<Index>().prop_map(Damage::Cut),
    ];
    vec(one, 1..4)
}

fn damaged(text: &str, damage: &Damage) -> String {
    let mut bytes = text.as_bytes().to_vec();
    match damage {
        Damage::Value(at, value) => {
            let starts = text.match_indices("= ").map(|(start, _)| start + 2);
            let starts: Vec<_> = starts
                .filter(|&it| !text[it..].starts_with(['{', '[']))
                .collect();
            let start = *at.get(&[starts, vec![0]].concat());
            let length = text[start..].find([',', '}', '\n']).unwrap_or(0);
            bytes.splice(start..start + length, value.bytes());
        }
        Damage::DropLine(at) => {
            let mut lines: Vec<_> = text.split('\n').collect();
            lines.remove(at.index(lines.len()));
            return lines.join("\n");
        }
        Damage::Bytes(at, old, new) => {
            let start = at.index(bytes.len() + 1);
            bytes.splice(start..text.len().min(start + old), new.iter().copied());
        }
        Damage::Cut(at) => bytes.truncate(at.index(bytes.len() + 1)),
    }
    decode_text(&bytes)
}

fn assert_renders(error: &Error, text: &str) {
    // A caller may pass another file than the one that the error is about.
    for source in [text, "µ", reading::SAMPLE] {
        assert!(error.render("file.toml", source).contains("file.toml"));
    }
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn a_damaged_scenario_is_refused_or_survives_writing(damage in damage()) {
        let text = damage.iter().fold(reading::SAMPLE.to_owned(), |text, it| damaged(&text, it));
        match reading::open(&text) {
            Ok((scenario, _)) => prop_assert_eq!(Scenario::parse(&scenario.to_toml()), Ok(scenario)),
            Err(error) => assert_renders(&error, &text),
        }
    }

    #[test]
    fn a_damaged_profile_is_refused_or_usable(damage in damage(), whole in any::<bool>()) {
        let sample = match whole {
            true => Device::parse(profiles::SAMPLE).unwrap().to_toml(),
            false => profiles::SAMPLE.to_owned(),
        };
        let text = damage.iter().fold(sample, |text, it| damaged(&text, it));
        match Device::parse(&text) {
            Ok(device) => {
                prop_assert!(device.occupancy(256, 32, 0).share <= 1.0);
                if let Err(error) = Scenario::parse(reading::SAMPLE).unwrap().check(&device) {
                    assert_renders(&error, &text);
                }
                prop_assert_eq!(Device::parse(&device.to_toml()), Ok(device));
            }
            Err(error) => assert_renders(&error, &text),
        }
    }
}
