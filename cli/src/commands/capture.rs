//! `smsched capture`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use smsched_capture::{Capture, Saved, find_cupti};
use smsched_sim::Time;

use crate::files::{self, Existing};
use crate::watcher::Progress;
use crate::{Activity, Answer, Error, Notice, Result, Watcher};

const LOOK_EVERY: Duration = Duration::from_millis(20);
/// Time for a program to hand over its last records, or to end after a signal.
const GRACE: Duration = Duration::from_secs(1);
const NO_CUPTI: &str = "libcupti was not found, in a CUDA toolkit or in a PyTorch wheel\n\
    help: get it with `pip install nvidia-cuda-cupti` (for CUDA 12, `nvidia-cuda-cupti-cu12`), or give its path with `--cupti`";

/// The options of [`capture`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct CaptureOptions {
    /// The trace to write: JSON, which is gzipped if the name ends in `.gz`
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "FILE"))]
    pub output: PathBuf,
    /// Replace that file if it exists
    #[cfg_attr(feature = "cli", arg(long))]
    pub force: bool,
    /// Start tracing this long after the program starts
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub delay: Option<Time>,
    /// Trace for this long, and write the file while the program goes on [default: until it ends]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub duration: Option<Time>,
    /// The libcupti to load, unless the program has one [default: a toolkit's or a wheel's]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub cupti: Option<PathBuf>,
    /// The program and its arguments
    #[cfg_attr(feature = "cli", arg(required = true, trailing_var_arg = true))]
    pub command: Vec<OsString>,
    /// Whether the program's standard output goes to standard error, as it does under `--json`.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub divert_output: bool,
}

/// The answer of [`capture`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Captured {
    /// The trace.
    pub file: String,
    /// The processes that started CUDA.
    pub processes: usize,
    /// The kernel launches in the trace.
    pub kernels: usize,
    /// The program's, or 128 plus the signal that ended it.
    pub exit_code: u8,
    warnings: Vec<String>,
    #[serde(skip)]
    stopped: Option<Error>,
}

/// Runs a program unchanged, and traces its CUDA work and that of its children.
pub fn capture(options: &CaptureOptions, watcher: &dyn Watcher) -> Result<Captured> {
    let existing = Existing::replace_if(options.force);
    existing.check(&options.output)?;
    files::check_writable(&options.output)?;
    let [program, arguments @ ..] = &options.command[..] else {
        return Err(Error::input("give the program to run, after `--`"));
    };
    let (program, mut command) = (Path::new(program), Command::new(program));
    command.args(arguments);
    if options.divert_output {
        command.stdout(io::stderr());
    }
    let real = |time: Time| Duration::from_nanos(time.nanos());
    let from = options.delay.map_or(Duration::ZERO, real);
    let until = (options.duration).map_or(Duration::MAX, |it| from + real(it));
    let capture = Capture::of(&mut command, &cupti(options, program)?, from..until)
        .map_err(|cause| Error::NoGpu(format!("cannot prepare the capture: {cause}")))?;

    // No bar may stand amid the program's output, but a signal must come through the watcher.
    drop(Progress::of(
        watcher,
        Activity {
            on_gpu: true,
            ..Activity::new("")
        },
    ));
    let mut child = (command.spawn())
        .map_err(|cause| Error::in_file(program, format_args!("cannot run it: {cause}")))?;
    wait(&mut child, until.saturating_add(GRACE), watcher);
    let stopped = watcher.proceed().err();
    // Ctrl-C in a terminal has reached the program too, but a signal to this process alone has not.
    if stopped.is_some() && !wait(&mut child, GRACE, &()) {
        pass_on(stopped.as_ref(), &child);
        wait(&mut child, GRACE, &());
    }
    let saved = capture
        .saved()
        .map_err(|it| Error::output(&options.output, it));
    let saved = saved.and_then(|saved| write(&saved, &options.output, existing).map(|()| saved));
    if !wait(&mut child, Duration::ZERO, &()) {
        let _ = watcher.tell(Notice::Saved(
            "The capture has ended. Waiting for the program.",
        ));
        if stopped.is_none()
            && !wait(&mut child, Duration::MAX, watcher)
            && !wait(&mut child, GRACE, &())
        {
            pass_on(watcher.proceed().err().as_ref(), &child);
        }
    }
    let (exit_code, saved) = (child.wait().map_or(1, exit_code), saved?);
    if saved.kernels() == 0 {
        return Err(stopped.unwrap_or_else(|| nothing_captured(&saved, exit_code)));
    }
    Ok(Captured {
        file: options.output.display().to_string(),
        processes: saved.processes(),
        kernels: saved.kernels(),
        exit_code,
        warnings: saved.problems(),
        stopped,
    })
}

fn cupti(options: &CaptureOptions, program: &Path) -> Result<PathBuf> {
    match &options.cupti {
        Some(path) if path.is_file() => Ok(path.clone()),
        Some(path) => Err(Error::in_file(
            path,
            "there is no such file; give libcupti.so itself",
        )),
        None => find_cupti(program).ok_or_else(|| Error::NoGpu(NO_CUPTI.into())),
    }
}

/// Whether the program ended within `limit`, and before the watcher said to stop.
fn wait(child: &mut Child, limit: Duration, watcher: &dyn Watcher) -> bool {
    let start = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if start.elapsed() >= limit || watcher.proceed().is_err() {
            return false;
        }
        thread::sleep(LOOK_EVERY);
    }
    true
}

fn pass_on(stop: Option<&Error>, child: &Child) {
    let signal = if matches!(stop, Some(Error::Terminated)) {
        "TERM"
    } else {
        "INT"
    };
    let _ = Command::new("sh")
        .args(["-c", &format!("kill -{signal} {}", child.id())])
        .status();
}

fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().map_or(1, |code| code as u8)
}

fn write(saved: &Saved, path: &Path, existing: Existing) -> Result {
    if saved.kernels() == 0 {
        return Ok(());
    }
    files::write(path, existing, |out| {
        if path.extension().is_none_or(|it| it != "gz") {
            return saved.write(out);
        }
        let mut packed = io::BufWriter::new(GzEncoder::new(out, Compression::fast()));
        saved.write(&mut packed)?;
        packed.into_inner()?.try_finish()
    })
}

fn nothing_captured(saved: &Saved, exit_code: u8) -> Error {
    let problem = saved.problems().into_iter().next();
    match (problem, exit_code, saved.processes()) {
        (Some(problem), ..) => Error::NoGpu(format!(
            "{problem}\nhelp: give `--cupti` a libcupti of the driver's CUDA version, and run no other profiler"
        )),
        (None, 1.., _) => Error::Program(exit_code),
        (None, 0, 0) => Error::NoGpu(
            "nothing was captured, since the program never started CUDA\n\
             help: check that it finds a GPU, and that it passes its environment on to its children"
                .into(),
        ),
        (None, 0, _) => Error::input(
            "no kernel ran while the program was traced\n\
             help: check `--delay` and `--duration`, and turn the program's own profiler off",
        ),
    }
}

impl Answer for Captured {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn outcome(&self) -> Result {
        let failed = (self.exit_code > 0).then_some(Error::Program(self.exit_code));
        self.stopped.clone().or(failed).map_or(Ok(()), Err)
    }
}

impl fmt::Display for Captured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            file,
            kernels,
            processes,
            ..
        } = self;
        write!(
            f,
            "Wrote {file}. Kernels: {kernels}. Processes: {processes}.\nNext, give it to `smsched inspect`."
        )
    }
}
