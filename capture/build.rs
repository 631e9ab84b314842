//! Compiles the injected library for embedding, since `cargo install` installs only programs.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=injected");
    println!("cargo::rerun-if-changed=src/protocol.rs");
    let variable = |name| env::var(name).map_err(io::Error::other);
    let library = Path::new(&variable("OUT_DIR")?).join("injected.so");
    let target = variable("TARGET")?;
    if !target.ends_with("linux-gnu") {
        return fs::write(library, "");
    }
    let mut rustc = Command::new(variable("RUSTC")?);
    rustc.args(["injected/lib.rs", "--edition=2024", "--crate-type=cdylib"]);
    rustc.args(["-O", "-Cstrip=symbols", "--target", &target]);
    rustc.args(variable("RUSTC_LINKER").map(|it| format!("-Clinker={it}")));
    match rustc.arg("-o").arg(library).status()?.success() {
        true => Ok(()),
        false => Err(io::Error::other("the injected library did not compile")),
    }
}
