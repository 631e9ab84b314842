//! No layer of the engine uses one above it.

use std::fs;
use std::path::Path;

/// From the top down.
const LAYERS: [&str; 7] = [
    "host", "streams", "copies", "turns", "gpu", "blocks", "world",
];

fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|it| source(&it.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap_or_default(),
    }
}

#[test]
fn no_layer_uses_one_above_it() {
    let engine = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/engine");
    for (index, layer) in LAYERS.into_iter().enumerate() {
        let text = source(&engine.join(layer).with_extension("rs")) + &source(&engine.join(layer));
        assert!(!text.is_empty(), "{layer}");
        for above in LAYERS[..index].iter().chain(&["Engine"]) {
            for path in [format!("engine::{above}"), format!("super::{above}")] {
                assert!(!text.contains(&path), "{layer} uses {path}");
            }
        }
    }
}
