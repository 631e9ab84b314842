//! Lists every file under `recordings/<suite>/`, for the library to embed.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=recordings");
    let root =
        Path::new(&env::var("CARGO_MANIFEST_DIR").map_err(io::Error::other)?).join("recordings");
    let mut list = String::from("&[\n");
    for suite in entries(&root)?.iter().filter(|path| path.is_dir()) {
        list += &format!("({:?}, &[\n", name(suite));
        for file in entries(suite)?.iter().filter(|path| path.is_file()) {
            list += &format!("({:?}, include_bytes!({file:?})),\n", name(file));
        }
        list += "]),\n";
    }
    let out = env::var("OUT_DIR").map_err(io::Error::other)?;
    fs::write(Path::new(&out).join("recordings.rs"), list + "]")
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
