//! Properties of the model, over small scenarios with every feature.

use proptest::prelude::*;
use smsched_sim::{Detail, Options, Prediction, Time, simulate};
use smsched_validation::{Layout, check_rules, recording_files};
use tempfile::TempDir;

use crate::sample;
use crate::strategies::{Case, seeded, small_cases};

fn predict(case: &Case, detail: Detail) -> Prediction {
    let mut options = Options::default();
    options.detail = detail;
    simulate(&case.scenario, &case.device, &options).unwrap()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_run_keeps_every_rule(case in small_cases()) {
        let run = predict(&case, Detail::BLOCKS).run;
        prop_assert_eq!(run.blocks.len() as u64, run.blocks_run);
        prop_assert_eq!(check_rules(&case.scenario, &case.device, &run, Time::ZERO), []);
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn one_seed_gives_one_result(case in small_cases()) {
        prop_assert!(predict(&case, Detail::BLOCKS) == predict(&case, Detail::BLOCKS));
    }

    #[test]
    fn recording_more_changes_no_job(case in small_cases()) {
        let jobs = |detail| predict(&case, detail).run.jobs;
        prop_assert_eq!(jobs(Detail::JOBS), jobs(Detail::BLOCKS));
    }

    #[test]
    fn the_parts_of_a_latency_sum_to_it(case in small_cases()) {
        let prediction = predict(&case, Detail::JOBS);
        for (task, explanation) in prediction.tasks.iter().enumerate() {
            let jobs = Vec::from_iter(prediction.run.jobs.iter().filter(|job| job.task == task));
            for breakdown in [&explanation.typical, &explanation.worst] {
                let latency = jobs.get(breakdown.job as usize).map(|job| job.latency());
                prop_assert_eq!(breakdown.latency(), latency.unwrap_or_default());
            }
        }
    }

    #[test]
    fn a_run_survives_being_written_and_read(case in small_cases()) {
        let (run, folder) = (predict(&case, Detail::BLOCKS).run, TempDir::new().unwrap());
        sample::write(folder.path(), &case.scenario, &run, &Layout::folder());
        let read = sample::read_one(folder.path()).unwrap();
        let again = recording_files(&read.scenario, &read.runs[0], &Layout::folder());
        prop_assert!(again == recording_files(&case.scenario, &run, &Layout::folder()));
    }
}
