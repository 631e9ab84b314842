//! An MPS daemon: the one that is there, or else a private one. Neither changes the GPU's settings.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::{Error, Result};

pub(super) const PIPES: &str = "CUDA_MPS_PIPE_DIRECTORY";
const USUAL_PIPES: &str = "/tmp/nvidia-mps";

/// Prints the folder of a daemon that answers. One that it had to start, it stops once its own input
/// is closed, which happens however this program ends.
const KEEPER: &str = r#"
control=nvidia-cuda-mps-control
command -v $control >/dev/null || { echo "$control was not found" >&2; exit; }
if echo get_server_list | $control >/dev/null 2>&1; then echo "$CUDA_MPS_PIPE_DIRECTORY"; exit; fi
own=$(mktemp -d) || exit
export CUDA_MPS_PIPE_DIRECTORY="$own" CUDA_MPS_LOG_DIRECTORY="$own"
trap '' HUP INT TERM PIPE
if (trap - HUP INT TERM PIPE; exec $control -d) </dev/null >"$own/said" 2>&1; then
    echo "$own"
    cat >/dev/null
    echo quit | $control >/dev/null 2>&1
else
    cat "$own/said" >&2
fi
rm -rf "$own"
"#;

pub(super) struct Daemon {
    keeper: Child,
    pipes: PathBuf,
}

impl Daemon {
    pub(super) fn find_or_start() -> Result<Self> {
        let missing = |cause: &str| {
            Error::NoGpu(format!(
                "the scenario needs MPS, and no daemon could be started: {}\nMPS needs Linux and nvidia-cuda-mps-control, which comes with the driver's tools: install nvidia-compute-utils on Ubuntu, nvidia-cuda-mps on Debian, or JetPack 6.1 on a Jetson.",
                cause.trim()
            ))
        };
        let mut command = Command::new("sh");
        command
            .args(["-c", KEEPER])
            .env(PIPES, env::var_os(PIPES).unwrap_or(USUAL_PIPES.into()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut keeper =
            (super::apart(&mut command).spawn()).map_err(|it| missing(&it.to_string()))?;
        let output = keeper.stdout.take().map(BufReader::new);
        match output.and_then(|it| it.lines().next()?.ok()) {
            Some(pipes) => Ok(Self {
                keeper,
                pipes: pipes.into(),
            }),
            None => {
                let said = keeper.wait_with_output().map(|it| it.stderr);
                Err(missing(&String::from_utf8_lossy(&said.unwrap_or_default())))
            }
        }
    }

    pub(super) fn pipes(&self) -> &Path {
        &self.pipes
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.keeper.wait();
    }
}
