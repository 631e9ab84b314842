"""Predicts, explains and fixes the latency of a real-time CUDA stream beside bulk work.

Each command is a function, with its flags as keyword arguments:

    smsched.tune("s.toml", only=["chunks"], deadline="2ms")

A scenario is a path, TOML text, a dict, or a result that holds one. A trace is a path or a
`torch.profiler.profile`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._calling import call
from ._native import __version__ as __version__
from ._result import InputError as InputError
from ._result import NoGpuError as NoGpuError
from ._result import OutputError as OutputError
from ._result import Result as Result
from ._result import SmschedError as SmschedError


def example(name: str | None = None) -> Result:
    """Lists the built-in scenarios, or gives one."""
    return call("example", [name], {})


def predict(scenario: Any = None, **flags: Any) -> Result:
    """Simulates a scenario: each task's latency, its causes, and the bulk work's throughput."""
    return call("predict", [scenario], flags)


def tune(scenario: Any = None, **flags: Any) -> Result:
    """Finds the change that meets the deadlines and keeps the most bulk throughput."""
    return call("tune", [scenario], flags)


def worst(scenario: Any = None, **flags: Any) -> Result:
    """Bounds each task's latency, and searches for the worst schedule."""
    return call("worst", [scenario], flags)


def capacity(scenario: Any = None, **flags: Any) -> Result:
    """Finds the highest rate of a task at which every deadline holds."""
    return call("capacity", [scenario], flags)


def sweep(scenario: Any = None, **flags: Any) -> Result:
    """Varies one number of a scenario."""
    return call("sweep", [scenario], flags)


def occupancy(**flags: Any) -> Result:
    """Says how many blocks of a shape an SM holds, and what limits them."""
    return call("occupancy", [], flags)


def validate(*paths: Any, **flags: Any) -> Result:
    """Compares the model with recordings, or a scenario with a trace's frames."""
    return call("validate", paths, flags)


def measure(*scenarios: Any, **flags: Any) -> Result:
    """Runs scenarios on the GPU with matching kernels."""
    return call("measure", scenarios, flags)


def calibrate(**flags: Any) -> Result:
    """Measures this GPU and its host into a device profile."""
    return call("calibrate", [], flags)


def capture(command: Sequence[Any], **flags: Any) -> Result:
    """Runs a program unchanged, and traces it into the file `output`."""
    return call("capture", [command] if isinstance(command, str) else command, flags)


def inspect(trace: Any, **flags: Any) -> Result:
    """Says what a trace holds, and who waited for whom."""
    return call("inspect", [trace], flags)


def import_traces(urgent: Any, background: Any = None, **flags: Any) -> Result:
    """Makes a scenario from traces, and writes it if there is an `output`."""
    output = flags.pop("output", None) or "-"
    return call(
        "import", [], {"urgent": urgent, "background": background, "output": output, **flags}
    )
