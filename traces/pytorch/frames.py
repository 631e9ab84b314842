#!/usr/bin/env python3
"""Run urgent work frame by frame, beside bulk work or alone, with each frame marked as a range.

frames.py run URGENT,BULK,SMS [--profile FILE]
    With NVTX ranges, for `smsched capture`, or under PyTorch's profiler. Prints the median latency.
frames.py trace DIR URGENT,BULK...
    A PyTorch trace of each pair together.
"""

import argparse
import gc
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from running import Feeder, Runner, attempt, jobs, streams, trace

MS = 1_000_000


def marked(work: Callable[..., Any], name: str, mark: Any) -> Callable[..., Any]:
    def run() -> Any:
        with mark(name):
            return work()

    return run


def frames(names: str, mark: Any, count: int) -> Callable[[], list[int]]:
    urgent_name, bulk_name, sms = [*names.split(","), "", ""][:3]
    urgent_stream, bulk_stream = streams(int(sms) if sms else None)
    urgent = Runner(urgent_name, urgent_stream)
    feeder = Feeder(Runner(bulk_name, bulk_stream), 30 * MS) if bulk_name else None
    period = (2 * max(jobs(urgent, feeder, 2 * MS, 6)) // MS + 2) * MS
    torch.cuda.synchronize()
    launch = urgent.launch
    urgent.launch = marked(lambda: (launch(), urgent_stream.synchronize()), "frame", mark)
    if feeder:
        feeder.queued_ns = period
        feeder.bulk.launch = marked(feeder.bulk.launch, "bulk", mark)
    return lambda: jobs(urgent, feeder, period, count)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run")
    run.add_argument("names")
    run.add_argument("--profile", type=Path)
    run.add_argument("--frames", type=int, default=100)
    together = commands.add_parser("trace")
    together.add_argument("folder", type=Path)
    together.add_argument("pairs", nargs="+")
    arguments = parser.parse_args()
    gc.disable()
    if arguments.command == "trace":
        for pair in arguments.pairs:
            with attempt(pair):
                path = arguments.folder / f"{pair.replace(',', '-with-')}.json.gz"
                trace(path, frames(pair, torch.profiler.record_function, 12), warm_up=1)
        return
    mark = torch.profiler.record_function if arguments.profile else torch.cuda.nvtx.range
    work, latencies = frames(arguments.names, mark, arguments.frames), list[int]()
    if arguments.profile:
        trace(arguments.profile, lambda: latencies.extend(work()), warm_up=0)
    else:
        latencies = work()
    torch.cuda.synchronize()
    print(round(statistics.median(latencies)))


if __name__ == "__main__":
    main()
