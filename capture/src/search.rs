//! Finding libcupti.

use std::env;
use std::path::{Path, PathBuf};

/// Where a toolkit, a conda environment or a Python environment has it, below its root.
const BELOW_ROOT: [&str; 6] = [
    "lib64",
    "extras/CUPTI/lib64",
    "lib",
    "lib/*-linux-gnu",
    "lib/python3*/*-packages/nvidia/*/lib",
    "lib/python3*/*-packages/torch/lib",
];

/// The first libcupti around `program`, or in the toolkits and environments that are in use.
pub fn find_cupti(program: &Path) -> Option<PathBuf> {
    let listed = |name| Vec::from_iter(env::split_paths(&env::var_os(name).unwrap_or_default()));
    let above = |folders: Vec<PathBuf>| {
        Vec::from_iter(
            folders
                .iter()
                .filter_map(|it| Some(it.parent()?.to_owned())),
        )
    };
    let roots = [
        above(above(vec![program.into()])),
        ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"]
            .map(listed)
            .concat(),
        vec!["/usr/local/cuda".into()],
        above(listed("PATH")),
        Vec::from_iter(env::home_dir().map(|home| home.join(".local"))),
    ];
    let roots = roots
        .concat()
        .into_iter()
        .flat_map(|root| BELOW_ROOT.map(|it| (root.clone(), it)));
    let folders = listed("LD_LIBRARY_PATH").into_iter().map(|it| (it, "."));
    folders.chain(roots).find_map(|(root, below)| {
        let root = glob::Pattern::escape(root.to_str().filter(|it| !it.is_empty())?);
        glob::glob(&format!("{root}/{below}/libcupti.so.1[2-9]"))
            .ok()?
            .flatten()
            .last()
    })
}
