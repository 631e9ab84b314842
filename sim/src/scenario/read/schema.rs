//! The JSON Schema of scenario files.

/// A JSON Schema (draft 7) of scenario files, for an editor's completion and checks.
pub const SCENARIO_SCHEMA: &str = include_str!("../../../scenario.schema.json");

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::super::kernel::{BLOCK_WORK_KEYS, KERNEL_KEYS};
    use super::super::step::ACTIONS;
    use super::super::*;
    use crate::scenario::words::{DIRECTIONS, GUESSES, TILE_SCHEDULES};

    fn schema() -> Value {
        serde_json::from_str(SCENARIO_SCHEMA).unwrap()
    }

    fn keys(table: &Value) -> Vec<&str> {
        assert_eq!(table["additionalProperties"], false);
        table["properties"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect()
    }

    fn words<T>(choices: &[(&str, T)]) -> Value {
        choices.iter().map(|(word, _)| *word).collect()
    }

    #[test]
    fn the_schema_has_the_keys_that_the_reader_knows() {
        let schema = schema();
        assert_eq!(keys(&schema), ROOT_KEYS);
        for (table, known) in [
            ("host", HOST_KEYS),
            ("process", PROCESS_KEYS),
            ("partition", PARTITION_KEYS),
            ("kernel", KERNEL_KEYS),
            ("block_work", BLOCK_WORK_KEYS),
            ("pipes", crate::Pipes::NAMES),
            ("distribution", DISTRIBUTION_KEYS),
            ("stream", STREAM_KEYS),
            ("task", TASK_KEYS),
        ] {
            assert_eq!(keys(&schema["definitions"][table]), known);
        }
        let steps = schema["definitions"]["steps"]["items"]["oneOf"]
            .as_array()
            .unwrap();
        let known = ACTIONS
            .iter()
            .map(|&(action, others)| [&[action], others, &["repeat"]].concat());
        assert_eq!(
            steps.iter().map(keys).collect::<Vec<_>>(),
            known.collect::<Vec<_>>()
        );
    }

    #[test]
    fn the_schema_has_the_words_that_the_reader_knows() {
        for (place, known) in [
            ("host/properties/sync", words(SYNC_MODES)),
            ("host/properties/sharing", words(SHARINGS)),
            ("host/properties/framework", words(FRAMEWORKS)),
            ("process/properties/priority", words(CLIENT_PRIORITIES)),
            ("stream/properties/kind", words(STREAM_KINDS)),
            ("task/properties/arrivals", words(ARRIVALS)),
            ("task/properties/late", words(LATE_JOBS)),
            ("kernel/properties/tile_schedule", words(TILE_SCHEDULES)),
            ("kernel/properties/inferred/anyOf/1", words(GUESSES)),
            (
                "steps/items/oneOf/1/properties/direction",
                words(DIRECTIONS),
            ),
        ] {
            assert_eq!(
                schema().pointer(&format!("/definitions/{place}/enum")),
                Some(&known)
            );
        }
    }
}
