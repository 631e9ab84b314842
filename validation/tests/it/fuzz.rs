//! Damaged recordings are read or refused, and whatever is read can be checked and compared.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use smsched_validation::{Accuracy, Comparison, check_rules, clock_tolerance};

use crate::{sample, strategies};

fn insertion() -> impl Strategy<Value = Vec<u8>> {
    let troublesome =
        "|,|;|\"|\n|\r|-|0|1|4|99|4294967295|18446744073709551|1e99|.|\u{feff}|graph|wait";
    prop_oneof![
        4 => select(Vec::from_iter(troublesome.split('|'))).prop_map(Vec::from),
        1 => prop::collection::vec(any::<u8>(), 0..6),
    ]
}

proptest! {
    #![proptest_config(strategies::seeded(1000))]

    #[test]
    fn a_damaged_recording_never_panics(
        file in select(&sample::FILES[1..]),
        edits in prop::collection::vec((any::<Index>(), 0..8_usize, insertion()), 1..4),
    ) {
        let read = sample::read_changed(|name, text| {
            let mut bytes = Vec::from(text);
            for (at, removed, inserted) in edits.iter().filter(|_| name == file.0) {
                let at = at.index(bytes.len());
                bytes.splice(at..bytes.len().min(at + removed), inserted.iter().copied());
            }
            bytes
        });
        match read {
            Ok(recording) => {
                let run = &recording.runs[0];
                check_rules(&recording.scenario, &sample::h100(), run, clock_tolerance(&run.origin));
                for accuracy in Accuracy::over(&[Comparison::new(&recording, run)]) {
                    prop_assert_eq!(accuracy.model.largest, 0.0);
                }
            }
            Err(error) => {
                let message = error.to_string();
                prop_assert!(message.contains(".csv") || message.contains(".txt"), "{}", message);
            }
        }
    }
}
