#!/usr/bin/env python3
"""Measure urgent PyTorch work beside bulk work on one GPU, and trace each workload alone.

record.py group NAME DIR
    Every run of that group of workloads.py into DIR/runs.jsonl, and a trace of each alone.
record.py runs FILE URGENT,BULK,CHANGE...
    Appends those runs to FILE. A change is none, chunks=BLOCKS or partition=SMS.
ncu --profile-from-start off --csv python3 record.py once WORKLOAD...
    One eager pass of each workload, for Nsight Compute.
"""

import argparse
import gc
import json
import random
from functools import cache
from pathlib import Path
from typing import Any

import chunkable
import torch
from running import Feeder, Runner, attempt, jobs, one_pass, streams, trace
from workloads import GROUPS

Run = tuple[str | None, str | None, str]
MS = 1_000_000
WAVES_IN_A_CHUNK = (1 / 4, 3 / 8, 1 / 2, 3 / 4, 7 / 8, 1, 2)


@cache
def runner(name: str, urgent: bool, sms: int | None, chunk: int | None) -> Runner:
    return Runner(name, streams(sms)[not urgent], chunk)


def measure(urgent_name: str | None, bulk_name: str | None, change: str) -> dict[str, Any]:
    key, _, value = change.partition("=")
    if key not in ("none", "chunks", "partition"):
        raise ValueError(f"unknown change: {change}")
    sms, chunk = (int(value) if key == wanted else None for wanted in ("partition", "chunks"))
    urgent = runner(urgent_name, True, sms, None) if urgent_name else None
    feeder = Feeder(runner(bulk_name, False, sms, chunk), 30 * MS) if bulk_name else None
    longest = max(jobs(urgent, feeder, 2 * MS, 6), default=0)
    period = (2 * longest // MS + 2) * MS
    if feeder:
        feeder.queued_ns = period
        feeder.ended.clear()
        feeder.ran_dry = False
    duration = min(max(80 * period, 250 * MS), 500 * MS) if urgent else 100 * MS
    latencies = jobs(urgent, feeder, period, duration // period)
    torch.cuda.synchronize()
    if feeder and feeder.ran_dry:
        print("the bulk queue ran dry")
    return {
        "urgent": urgent_name,
        "bulk": bulk_name,
        "change": change,
        "period_ns": period,
        "jitter_ns": period // 4,
        "latency_ns": [latencies],
        "bulk_ns": [feeder.mean_ns()] if feeder else [],
        "ran_dry": bool(feeder and feeder.ran_dry),
    }


def record(path: Path, runs: list[Run]) -> None:
    gc.disable()
    with path.open("a", buffering=1) as file:
        for run in runs:
            with attempt(" ".join(map(str, run))):
                file.write(json.dumps(measure(*run)) + "\n")


def workloads_of(group: str) -> tuple[list[str], list[str], list[str]]:
    kernels = (chunkable.STUDIED, chunkable.SECOND, chunkable.THIRD, chunkable.SET_ASIDE)
    urgents, libraries = GROUPS[group]
    return urgents.split(), libraries.split(), list(kernels[list(GROUPS).index(group)])


def runs_of(group: str) -> list[Run]:
    """All pairs; a third of them with reserved SMs; and each kernel in chunks beside three."""
    urgents, libraries, kernels = workloads_of(group)
    changes = ("none", "partition=16", "partition=32")
    runs: list[Run] = [(urgent, None, change) for urgent in urgents for change in changes]
    for number, bulk in enumerate(libraries + kernels):
        runs += [(urgent, bulk, "none") for urgent in [None, *urgents]]
        in_turn = [urgents[(number + later) % len(urgents)] for later in range(4)]
        runs += [(in_turn[0], bulk, "partition=16"), (in_turn[3], bulk, "partition=32")]
        if bulk in kernels:
            sizes = [round(waves * chunkable.KERNELS[bulk].wave) for waves in WAVES_IN_A_CHUNK]
            runs += [(urgent, bulk, f"chunks={size}") for urgent in in_turn[:3] for size in sizes]
    return runs


def trace_alone(folder: Path, group: str) -> None:
    urgents, libraries, kernels = workloads_of(group)
    for name in urgents + libraries + kernels:
        with attempt(f"tracing {name}"):
            trace(folder / f"{name}.json.gz", runner(name, name in urgents, None, None).job)


def run_once(names: list[str]) -> None:
    for name in names:
        with attempt(name):
            one_pass(name, None)()
            torch.cuda.synchronize()
            with torch.cuda.profiler.profile():
                one_pass(name, None)()
                torch.cuda.synchronize()
        one_pass.cache_clear()
        torch.cuda.empty_cache()


def parsed_run(text: str) -> Run:
    urgent, bulk, change = text.split(",")
    return urgent or None, bulk or None, change


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    group = commands.add_parser("group")
    group.add_argument("group", choices=GROUPS)
    group.add_argument("folder", type=Path)
    runs = commands.add_parser("runs")
    runs.add_argument("file", type=Path)
    runs.add_argument("runs", nargs="+", type=parsed_run)
    commands.add_parser("once").add_argument("workloads", nargs="+")
    arguments = parser.parse_args()
    random.seed(1)
    torch.manual_seed(1)
    if arguments.command == "group":
        arguments.folder.mkdir(parents=True, exist_ok=True)
        # Latencies come first: once started, the profiler stays attached to the process.
        record(arguments.folder / "runs.jsonl", runs_of(arguments.group))
        trace_alone(arguments.folder, arguments.group)
    elif arguments.command == "runs":
        record(arguments.file, arguments.runs)
    else:
        run_once(arguments.workloads)


if __name__ == "__main__":
    main()
