//! `smsched._native`: the command line, without the printing.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use smsched::{Activity, Error, Watcher, program};

const LOOK_FOR_SIGNALS_EVERY: Duration = Duration::from_millis(50);
/// Work that has not stopped by then, such as the reading of a trace, is left to end by itself.
const TIME_TO_STOP: Duration = Duration::from_millis(500);
/// That of a program's main thread.
const STACK_BYTES: usize = 8 << 20;

pyo3::import_exception!(smsched, InputError);
pyo3::import_exception!(smsched, OutputError);
pyo3::import_exception!(smsched, NoGpuError);
pyo3::import_exception!(smsched, SmschedError);

#[derive(Default)]
struct Caller {
    program: Option<PathBuf>,
    is_interrupted: AtomicBool,
    is_on_gpu: AtomicBool,
}

impl Watcher for Caller {
    fn begin(&self, activity: Activity) {
        self.is_on_gpu.fetch_or(activity.on_gpu, Relaxed);
    }

    fn proceed(&self) -> smsched::Result {
        match self.is_interrupted.load(Relaxed) {
            true => Err(Error::Interrupted),
            false => Ok(()),
        }
    }

    fn program(&self) -> Option<PathBuf> {
        self.program.clone()
    }
}

fn exception(error: &Error) -> PyErr {
    let message = error.to_string().trim_end().to_owned();
    match error {
        Error::Input(_) => InputError::new_err(message),
        Error::Output(..) => OutputError::new_err(message),
        Error::NoGpu(_) => NoGpuError::new_err(message),
        _ => SmschedError::new_err(message),
    }
}

#[pyclass(frozen)]
struct Reply(program::Reply);

#[pymethods]
impl Reply {
    fn views(&self) -> (&str, &str, Vec<String>, u8, Option<&str>) {
        let program::Reply {
            text,
            json,
            warnings,
            outcome,
            scenario,
            ..
        } = &self.0;
        let exit_code = outcome.as_ref().map_or_else(Error::exit_code, |()| 0);
        (text, json, warnings.clone(), exit_code, scenario.as_deref())
    }

    fn chart(&self, python: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        python
            .detach(|| (self.0.chart)())
            .map_err(|it| exception(&it))
    }
}

/// Python takes signals only in its main thread, so the work has another while this one looks for them.
#[pyfunction]
fn answer(
    python: Python<'_>,
    arguments: Vec<OsString>,
    text: Option<String>,
    program: Option<PathBuf>,
) -> PyResult<Reply> {
    let caller = Arc::new(Caller {
        program,
        ..Caller::default()
    });
    let ((sender, replies), watcher) = (mpsc::channel(), Arc::clone(&caller));
    let work = move || drop(sender.send(program::answer(arguments, text, &*watcher)));
    // A forked child would inherit the global pool without its threads.
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .panic_handler(drop)
        .build();
    let pool = pool.map_err(|it| SmschedError::new_err(it.to_string()))?;
    pool.spawn(work);
    let reply = python.detach(move || {
        loop {
            match replies.recv_timeout(LOOK_FOR_SIGNALS_EVERY) {
                Ok(reply) => return reply.map_err(|it| exception(&it)),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(SmschedError::new_err("smsched failed unexpectedly"));
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
            }
            if let Err(signal) = Python::attach(|it| it.check_signals()) {
                caller.is_interrupted.store(true, Relaxed);
                // What was measured or captured is still written.
                let patience = if caller.is_on_gpu.load(Relaxed) {
                    Duration::MAX
                } else {
                    TIME_TO_STOP
                };
                drop(replies.recv_timeout(patience));
                return Err(signal);
            }
        }
    })?;
    match &reply.outcome {
        Err(error) if error.kind().is_some() => Err(exception(error)),
        _ => Ok(Reply(reply)),
    }
}

#[pyfunction]
fn run(python: Python<'_>, arguments: Vec<OsString>, program: Option<PathBuf>) -> u8 {
    python.detach(|| program::run(arguments, program))
}

#[pyfunction]
fn to_toml(json: &str) -> PyResult<String> {
    let table: toml::Table = serde_json::from_str(json)
        .map_err(|it| InputError::new_err(format!("this is no scenario: {it}")))?;
    toml::to_string(&table).map_err(|it| PyValueError::new_err(it.to_string()))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Reply>()?;
    module.add_function(wrap_pyfunction!(answer, module)?)?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(to_toml, module)?)
}
