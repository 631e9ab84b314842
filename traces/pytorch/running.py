"""Runs a workload on a stream, keeps bulk work queued, and traces either."""

import contextlib
import gzip
import json
import random
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import torch
from chunkable import KERNELS
from torch.profiler import ProfilerActivity, profile, schedule
from workloads import WORKLOADS

URGENT_PRIORITY = -3
WARM_UP_JOBS = 5


@cache
def one_pass(name: str, chunk: int | None = None) -> Callable[[], object]:
    if name in KERNELS:
        return lambda: KERNELS[name].run(chunk or KERNELS[name].grid)
    operation, argument = WORKLOADS[name].build()
    return lambda: operation(argument)


class Runner:
    """A workload on its stream, warmed up and, unless it is eager, captured as a CUDA graph."""

    def __init__(self, name: str, stream: Any, chunk: int | None = None) -> None:
        self.stream, self.one_pass = stream, one_pass(name, chunk)
        self.passes = KERNELS[name].passes if name in KERNELS else WORKLOADS[name].repeats
        self.eager = name in WORKLOADS and WORKLOADS[name].eager
        self.launch: Callable[[], None] = self.launch_eagerly
        torch.cuda.synchronize()
        for _ in range(2):
            self.job()
        if not self.eager:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.stream(stream):
                graph.capture_begin()
                try:
                    self.launch_eagerly()
                finally:
                    graph.capture_end()
            self.launch = graph.replay
        self.time_alone = min(self.job() for _ in range(2))

    def launch_eagerly(self) -> None:
        for _ in range(self.passes):
            self.one_pass()

    def job(self, release: int = 0) -> int:
        """Nanoseconds from the start of the launch to the return of the wait."""
        with torch.cuda.stream(self.stream):
            while (start := time.perf_counter_ns()) < release:
                pass
            self.launch()
            self.stream.synchronize()
            return time.perf_counter_ns() - start


class Feeder:
    """Queues bulk work ahead of time, so that no second thread competes for Python's lock."""

    def __init__(self, bulk: Runner, queued_ns: int) -> None:
        self.bulk, self.queued_ns = bulk, queued_ns
        self.pending: deque[Any] = deque()
        self.ended: list[Any] = []
        self.ran_dry = False

    def top_up(self) -> None:
        while self.pending and self.pending[0].query():
            self.ended.append(self.pending.popleft())
        self.ran_dry |= bool(self.ended) and not self.pending
        with torch.cuda.stream(self.bulk.stream):
            while len(self.pending) < self.queued_ns // self.bulk.time_alone + 3:
                self.bulk.launch()
                self.pending.append(torch.cuda.Event(enable_timing=True))
                self.pending[-1].record()

    def mean_ns(self) -> int:
        """The mean time of the jobs that have ended, without the first."""
        return round(
            1e6 * float(self.ended[0].elapsed_time(self.ended[-1])) / (len(self.ended) - 1)
        )


def jobs(urgent: Runner | None, feeder: Feeder | None, period: int, count: int) -> list[int]:
    """Latencies of periodic jobs with a quarter of a period of jitter. A late one is skipped."""
    latencies = []
    if feeder:
        feeder.top_up()
    start = time.perf_counter_ns() + 200_000
    for number in range(count):
        release = start + number * period + random.randrange(period // 4)
        if not urgent:
            time.sleep(period / 1e9)
        elif time.perf_counter_ns() < release:
            latencies.append(urgent.job(release))
        if feeder:
            feeder.top_up()
    return latencies


def trace(path: Path, work: Callable[[], object], warm_up: int = WARM_UP_JOBS) -> None:
    """Profiles `work`, and keeps nothing that describes the host: no names, paths or clock."""
    activities = [ProfilerActivity.CUDA, ProfilerActivity.CPU]
    steps = schedule(wait=0, warmup=warm_up, active=1, repeat=1)
    with profile(activities=activities, schedule=steps) as profiler:
        for _ in range(warm_up + 1):
            work()
            torch.cuda.synchronize()
            profiler.step()
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/trace.json")
        whole = json.loads(Path(folder, "trace.json").read_text(), parse_float=Decimal)
    events = [event for event in whole["traceEvents"] if event.get("ph") == "X"]
    origin = min(event["ts"] for event in events)
    for event in events:
        event["ts"] -= origin
    kept = (
        "schemaVersion",
        "deviceProperties",
        "cuda_driver_version",
        "cuda_runtime_version",
    )
    clean = {key: whole[key] for key in kept if key in whole} | {"traceEvents": events}
    path.write_bytes(gzip.compress(json.dumps(clean, default=float).encode(), mtime=0))


@contextlib.contextmanager
def attempt(what: str) -> Iterator[None]:
    """One failure must not cost the other measurements."""
    start = time.perf_counter()
    try:
        yield
        print(f"{what}: {time.perf_counter() - start:.1f} s", flush=True)
    except Exception:  # noqa: BLE001
        print(f"{what} FAILED: {traceback.format_exc(limit=-2)}", flush=True)


@cache
def streams(sms: int | None = None) -> tuple[Any, Any]:
    """An urgent and a bulk stream. With `sms`, the urgent one has that many to itself."""
    if sms:
        return partitioned_streams(sms, URGENT_PRIORITY)
    return torch.cuda.Stream(priority=URGENT_PRIORITY), torch.cuda.Stream(priority=0)


def partitioned_streams(sms: int, priority: int) -> tuple[Any, Any]:
    """Streams on `sms` SMs and on the rest. PyTorch's green contexts cannot share one split."""
    from cuda.bindings import driver

    def call(function: Any, *arguments: object) -> Any:
        status, *results = function(*arguments)
        if int(status):
            raise RuntimeError(f"{function.__name__}: {status!r}")
        return results

    def stream(resource: Any, level: int) -> Any:
        [description] = call(driver.cuDevResourceGenerateDesc, [resource], 1)
        flags = driver.CUgreenCtxCreate_flags.CU_GREEN_CTX_DEFAULT_STREAM
        [context] = call(driver.cuGreenCtxCreate, description, device, flags)
        non_blocking = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        [handle] = call(driver.cuGreenCtxStreamCreate, context, non_blocking, level)
        return torch.cuda.ExternalStream(int(handle))

    [device] = call(driver.cuDeviceGet, torch.cuda.current_device())
    kind = driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM
    [whole] = call(driver.cuDeviceGetDevResource, device, kind)
    groups, _, rest = call(driver.cuDevSmResourceSplitByCount, 1, whole, 0, sms)
    return stream(groups[0], priority), stream(rest, 0)
