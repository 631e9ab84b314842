from collections.abc import Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, Protocol

from typing_extensions import TypeAlias

from ._result import InputError as InputError
from ._result import NoGpuError as NoGpuError
from ._result import OutputError as OutputError
from ._result import Result as Result
from ._result import SmschedError as SmschedError

class _Profile(Protocol):
    def export_chrome_trace(self, path: str, /) -> object: ...

_Path: TypeAlias = str | PathLike[str]
_Paths: TypeAlias = _Path | Sequence[_Path]
_Time: TypeAlias = str | timedelta
_Scenario: TypeAlias = _Path | Mapping[str, Any] | Result
_Trace: TypeAlias = _Path | _Profile
_Traces: TypeAlias = _Trace | Sequence[_Trace]
_Deadline: TypeAlias = _Time | Sequence[str] | Mapping[str, _Time]

__version__: str

def example(name: str | None = None) -> Result: ...
def predict(
    scenario: _Scenario | None = None,
    *,
    example: str | None = None,
    device: _Path | None = None,
    duration: _Time | None = None,
    seed: int | None = None,
    check: bool = False,
    percentile: float | str | None = None,
    deadline: _Deadline | None = None,
    margin: str | None = None,
    bound: bool = False,
    exact: bool = False,
    out: _Path | None = None,
    force: bool = False,
    urgent: _Trace | None = None,
    background: _Traces | None = None,
    ncu: _Paths | None = None,
    job: str | None = None,
    background_job: str | None = None,
    period: _Time | None = None,
    jitter: _Time | None = None,
    time_alone: _Time | None = None,
) -> Result: ...
def tune(
    scenario: _Scenario | None = None,
    *,
    example: str | None = None,
    device: _Path | None = None,
    duration: _Time | None = None,
    only: str | Sequence[str] | None = None,
    percentile: float | str | None = None,
    deadline: _Deadline | None = None,
    margin: str | None = None,
    bound: bool = False,
    framework: Literal["cuda", "pytorch"] | None = None,
    max_loss: str | None = None,
    block_cost: _Time | None = None,
    seed: int | None = None,
    verify: bool | int = False,
    out: _Path | None = None,
    measured: _Path | None = None,
    correct: bool = False,
    urgent: _Trace | None = None,
    background: _Traces | None = None,
    ncu: _Paths | None = None,
    job: str | None = None,
    background_job: str | None = None,
    period: _Time | None = None,
    jitter: _Time | None = None,
    time_alone: _Time | None = None,
) -> Result: ...
def worst(
    scenario: _Scenario | None = None,
    *,
    example: str | None = None,
    device: _Path | None = None,
    duration: _Time | None = None,
    task: str | None = None,
    seed: int | None = None,
    out: _Path | None = None,
    urgent: _Trace | None = None,
    background: _Traces | None = None,
    ncu: _Paths | None = None,
    job: str | None = None,
    background_job: str | None = None,
    period: _Time | None = None,
    jitter: _Time | None = None,
    time_alone: _Time | None = None,
) -> Result: ...
def capacity(
    scenario: _Scenario | None = None,
    *,
    example: str | None = None,
    device: _Path | None = None,
    duration: _Time | None = None,
    task: str | None = None,
    percentile: float | str | None = None,
    deadline: _Deadline | None = None,
    margin: str | None = None,
    seed: int | None = None,
    out: _Path | None = None,
    urgent: _Trace | None = None,
    background: _Traces | None = None,
    ncu: _Paths | None = None,
    job: str | None = None,
    background_job: str | None = None,
    period: _Time | None = None,
    jitter: _Time | None = None,
    time_alone: _Time | None = None,
) -> Result: ...
def sweep(
    scenario: _Scenario | None = None,
    *,
    example: str | None = None,
    device: _Path | None = None,
    duration: _Time | None = None,
    vary: str,
    values: Sequence[float | _Time] | None = None,
    from_: float | _Time | None = None,
    to: float | _Time | None = None,
    points: int | None = None,
    log: bool = False,
    deadline: _Deadline | None = None,
    percentile: float | str | None = None,
    seed: int | None = None,
    verify: bool = False,
    out: _Path | None = None,
    force: bool = False,
    urgent: _Trace | None = None,
    background: _Traces | None = None,
    ncu: _Paths | None = None,
    job: str | None = None,
    background_job: str | None = None,
    period: _Time | None = None,
    jitter: _Time | None = None,
    time_alone: _Time | None = None,
) -> Result: ...
def occupancy(
    *,
    device: _Path,
    block: int | str | Sequence[int],
    registers: int | None = None,
    shared_memory: int | str | None = None,
    out: _Path | None = None,
) -> Result: ...
def validate(
    *paths: _Scenario | _Profile,
    job: str | None = None,
    task: str | None = None,
    only: str | None = None,
    device: _Path | None = None,
    seed: int | None = None,
    tolerance: str | None = None,
    p50_tolerance: str | None = None,
    p99_tolerance: str | None = None,
    background_tolerance: str | None = None,
    clock_tolerance: _Time | None = None,
    out: _Path | None = None,
) -> Result: ...
def measure(
    *scenarios: _Scenario,
    example: str | None = None,
    device: _Path | None = None,
    duration: _Time | None = None,
    seed: int | None = None,
    runs: int | None = None,
    out: _Path | None = None,
    blocks: bool | _Time = False,
    record_for: _Time | None = None,
    no_plots: bool = False,
    force: bool = False,
) -> Result: ...
def calibrate(*, output: _Path, force: bool = False) -> Result: ...
def capture(
    command: Sequence[_Path],
    *,
    output: _Path,
    force: bool = False,
    delay: _Time | None = None,
    duration: _Time | None = None,
    cupti: _Path | None = None,
) -> Result: ...
def inspect(
    trace: _Trace,
    *,
    gpu: int | None = None,
    process: int | None = None,
    streams: Sequence[int] | None = None,
    from_: _Time | None = None,
    to: _Time | None = None,
    job: str | None = None,
    deadline: _Time | None = None,
    percentile: float | str | None = None,
    check: bool = False,
    out: _Path | None = None,
) -> Result: ...
def import_traces(
    urgent: _Trace,
    background: _Traces | None = None,
    *,
    together: _Trace | None = None,
    ncu: _Paths | None = None,
    output: _Path | None = None,
    force: bool = False,
    device: _Path | None = None,
    period: _Time | None = None,
    jitter: _Time | None = None,
    deadline: _Time | None = None,
    duration: _Time | None = None,
    time_alone: _Time | None = None,
    urgent_priority: int | str | None = None,
    background_priority: int | str | None = None,
    separate_processes: bool = False,
    sharing: Literal["time-slicing", "mps"] | None = None,
    background_share: str | None = None,
    job: str | None = None,
    background_job: str | None = None,
    gpu: int | None = None,
    urgent_streams: Sequence[int] | None = None,
    background_streams: Sequence[int] | None = None,
    urgent_process: int | None = None,
    background_process: int | None = None,
    from_: _Time | None = None,
    to: _Time | None = None,
    background_from: _Time | None = None,
    background_to: _Time | None = None,
) -> Result: ...
