#!/usr/bin/env python3
"""Measure urgent PyTorch work beside bulk work on one GPU, and trace each workload alone.

record.py pairs DIR
    latency.csv (the held-out pairs), fitting.csv, alone.csv and one trace of each workload alone.
    workloads.py says which pairs are held out. Traces of pairs running together go to DIR/together.
record.py change URGENT BULK none priority=0 chunks=8 bulk-sms=120 partition=16
    One pair's latency and bulk throughput under each change. Join changes with commas.
ncu --profile-from-start off --csv record.py once NAME...
    One eager pass of each workload, for Nsight Compute.
"""

import argparse
import contextlib
import gc
import gzip
import json
import random
import statistics
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile
from workloads import FITTING, HELD_OUT, WORKLOADS

URGENT_PRIORITY = -3
JOBS = 100
JITTER_NS = 4_000_000
QUEUED_NS = 45_000_000  # bulk work in the queue before each release: more than any job lasts
TOGETHER = [
    *(("resnet18", bulk) for bulk in ("gemm-bf16", "gemm-fp32", "elementwise")),
    *(pair for pair in FITTING if pair[0] != "mlp-eager"),
    ("mlp-eager", "gemm-fp16"),
    ("mlp-eager", "pointwise-eager"),
]


class Runner:
    """A workload on its stream, warmed up and, unless it is eager, captured as a CUDA graph."""

    def __init__(self, name: str, stream: Any, chunks: int = 1) -> None:
        self.workload, self.stream = WORKLOADS[name], stream
        self.operation, whole = self.workload.build()
        self.parts = whole.chunk(chunks)
        self.launch: Callable[[], None] = self.launch_eagerly
        torch.cuda.synchronize()
        for _ in range(3):
            self.job()
        if not self.workload.eager:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=stream):
                self.launch_eagerly()
            self.launch = graph.replay
        self.time_alone = min(self.job() for _ in range(3))

    def launch_eagerly(self) -> None:
        for _ in range(self.workload.repeats):
            for part in self.parts:
                self.operation(part)

    def job(self) -> int:
        """Nanoseconds from the start of the launch to the return of the wait."""
        with torch.cuda.stream(self.stream):
            start = time.perf_counter_ns()
            self.launch()
            self.stream.synchronize()
            return time.perf_counter_ns() - start


class Feeder:
    """Queues bulk work ahead of time, so that no second thread competes for Python's lock."""

    def __init__(self, bulk: Runner, queued_ns: int = QUEUED_NS) -> None:
        self.bulk, self.depth = bulk, queued_ns // bulk.time_alone + 2
        self.pending: deque[Any] = deque()
        self.launched = 0

    def top_up(self) -> None:
        while self.pending and self.pending[0].query():
            self.pending.popleft()
        with torch.cuda.stream(self.bulk.stream):
            while len(self.pending) < self.depth:
                self.bulk.launch()
                self.pending.append(self.bulk.stream.record_event())
                self.launched += 1


def jobs(urgent: Runner, feeder: Feeder | None, count: int = JOBS) -> list[int]:
    """Latencies at jittered releases. Fails if the bulk work ever pauses."""
    latencies = []
    for _ in range(count):
        if feeder:
            feeder.top_up()
        release = time.perf_counter_ns() + 500_000 + random.randrange(JITTER_NS)
        while time.perf_counter_ns() < release:
            pass
        latencies.append(urgent.job())
        if feeder and feeder.pending[-1].query():
            raise RuntimeError("the bulk queue ran empty")
    torch.cuda.synchronize()
    return latencies


def trace(path: Path, work: Callable[[], object], host_operators: bool = True) -> None:
    """Profiles `work`, and keeps nothing that describes the host: no names, paths or clock."""
    activities = [ProfilerActivity.CUDA] + [ProfilerActivity.CPU] * host_operators
    with profile(activities=activities) as profiler:
        work()
        torch.cuda.synchronize()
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


def measure(path: Path, pairs: list[tuple[str, str]], runners: dict[str, Runner]) -> None:
    with path.open("w", buffering=1) as file:
        file.write("urgent,bulk,latency_ns\n")
        for urgent, bulk in pairs:
            with attempt(f"{urgent} beside {bulk}"):
                feeder = None if bulk == "none" else Feeder(runners[bulk])
                count = JOBS if feeder else 30
                file.writelines(
                    f"{urgent},{bulk},{ns}\n" for ns in jobs(runners[urgent], feeder, count)
                )


def launch_once(runner: Runner) -> None:
    with torch.cuda.stream(runner.stream):
        runner.launch()


def trace_alone(folder: Path, name: str, runner: Runner) -> None:
    trace(folder / f"{name}.json.gz", lambda: launch_once(runner))
    if runner.workload.eager:
        for kind, host_operators in (("cuda-only", False), ("with-operators", True)):
            path = folder / "together" / f"{name}-five-jobs-{kind}.json.gz"
            trace(path, lambda: jobs(runner, None, 5), host_operators)


def trace_together(path: Path, urgent: Runner, bulk: Runner) -> None:
    trace(path, lambda: jobs(urgent, Feeder(bulk, 25_000_000), 3), host_operators=False)


def record_pairs(folder: Path) -> None:
    (folder / "together").mkdir(parents=True)
    high, low = (
        torch.cuda.Stream(priority=URGENT_PRIORITY),
        torch.cuda.Stream(priority=0),
    )
    bulk_names = {bulk for _, bulk in FITTING + HELD_OUT + TOGETHER}
    runners = {}
    for name in WORKLOADS:
        with attempt(f"building {name}"):
            runners[name] = Runner(name, low if name in bulk_names else high)
    gc.disable()
    # Latencies come first: once started, the profiler stays attached to the process.
    measure(folder / "alone.csv", [(name, "none") for name in runners], runners)
    measure(folder / "fitting.csv", FITTING, runners)
    measure(folder / "latency.csv", HELD_OUT, runners)
    with attempt("starting the profiler"), tempfile.TemporaryDirectory() as scratch:
        trace(
            Path(scratch, "first.json.gz"),
            lambda: tuple(map(launch_once, runners.values())),
        )
    for name, runner in runners.items():
        with attempt(f"tracing {name}"):
            trace_alone(folder, name, runner)
    for urgent, bulk in TOGETHER:
        with attempt(f"tracing {urgent} with {bulk}"):
            path = folder / "together" / f"{urgent}-with-{bulk}.json.gz"
            trace_together(path, runners[urgent], runners[bulk])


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


def record_change(
    urgent_name: str, bulk_name: str, change: str, count: int, kept: list[Any]
) -> None:
    pairs = (item.split("=") for item in change.split(",") if item != "none")
    settings = {key: int(value) for key, value in pairs}
    if unknown := settings.keys() - {"priority", "chunks", "bulk-sms", "partition"}:
        raise ValueError(f"unknown change: {unknown}")
    priority = settings.get("priority", URGENT_PRIORITY)
    high, low = torch.cuda.Stream(priority=priority), torch.cuda.Stream(priority=0)
    if "partition" in settings:
        high, low = partitioned_streams(settings["partition"], priority)
    if "bulk-sms" in settings:
        from torch.cuda.green_contexts import GreenContext

        kept.append(GreenContext.create(num_sms=settings["bulk-sms"], device_id=0))
        low = kept[-1].Stream()
    urgent = Runner(urgent_name, high)
    feeder = Feeder(Runner(bulk_name, low, settings.get("chunks", 1)))
    start = time.perf_counter_ns()
    latencies = jobs(urgent, feeder, count)
    result = {
        "change": change,
        "p50_ns": round(statistics.median(latencies)),
        "p99_ns": round(statistics.quantiles(latencies, n=100, method="inclusive")[98]),
        "bulk_pass_ns": (time.perf_counter_ns() - start) // feeder.launched,
    }
    print(json.dumps(result))


def run_once(names: list[str]) -> None:
    for name in names:
        operation, argument = WORKLOADS[name].build()
        operation(argument)
        torch.cuda.synchronize()
        with torch.cuda.profiler.profile():
            operation(argument)
            torch.cuda.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("pairs").add_argument("folder", type=Path)
    commands.add_parser("once").add_argument("names", nargs="+", choices=WORKLOADS)
    change = commands.add_parser("change")
    change.add_argument("urgent", choices=WORKLOADS)
    change.add_argument("bulk", choices=WORKLOADS)
    change.add_argument("changes", nargs="+")
    change.add_argument("--jobs", type=int, default=JOBS)
    arguments = parser.parse_args()
    random.seed(1)
    torch.manual_seed(1)
    if arguments.command == "pairs":
        record_pairs(arguments.folder)
    elif arguments.command == "once":
        run_once(arguments.names)
    else:
        green_contexts: list[Any] = []  # they must outlive the memory that their streams used
        for each in arguments.changes:
            with attempt(each):
                record_change(
                    arguments.urgent,
                    arguments.bulk,
                    each,
                    arguments.jobs,
                    green_contexts,
                )


if __name__ == "__main__":
    main()
