#!/usr/bin/env python3
"""Record where and when each block of kernels.cu runs, alone and beside the others.

blocks.py FILE writes a gzipped JSON line for each experiment. Times are in nanoseconds.
"""

import gzip
import itertools
import json
import random
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy
import torch
from chunkable import ROUNDS, STUDIED, launch
from running import attempt, streams

SMS = 132
STAMP = numpy.dtype([("start", "i8"), ("time", "u4"), ("sm", "u2"), ("slot", "u2")])
PROBES = {"chain1": 12000, "chain4": 6000, "barriers": 700, "read1": 64, "cached4": 160}
KINDS = {name: ROUNDS[name] for name in STUDIED} | PROBES
LOADS = ("read1", "read4", "copy1", "copy4", "fill", "cached4", "triad", "heat", "lookup")
# So that the blocks' ranges begin evenly over the buffer, and none reads what another just has.
LOAD_ROUNDS = 13 * 283
Row = dict[str, Any]


@dataclass
class Launch:
    """It goes to the urgent or the bulk stream, `delay` microseconds after the one before it."""

    kernel: str
    blocks: int
    rounds: int
    urgent: bool = False
    delay: int = 0
    threads: int = 256


def run(launches: list[Launch], split: int | None = None, shown: int = 2) -> list[Row]:
    """Each launch's span and block times, and the blocks and warps of its first `shown` SMs."""
    sizes = [each.blocks * (each.threads // 32) * STAMP.itemsize for each in launches]
    records = [torch.zeros(size, dtype=torch.uint8, device="cuda") for size in sizes]
    torch.cuda.synchronize()
    for each, record in zip(launches, records, strict=True):
        # Other blocks each time, so that the L2 cache doesn't have their data from the last run.
        first = random.randrange(1 << 16)
        address = record.data_ptr() - first * (each.threads // 32) * STAMP.itemsize
        due = time.perf_counter_ns() + 1000 * each.delay
        with torch.cuda.stream(streams(split)[not each.urgent]):
            while time.perf_counter_ns() < due:
                pass
            launch(each.kernel, first, each.blocks, each.rounds, address, each.threads)
    for stream in streams(split):
        stream.synchronize()
    stamps = [record.cpu().numpy().view(STAMP) for record in records]
    origin = min(warps["start"].min() for warps in stamps)
    rows = []
    for each, flat in zip(launches, stamps, strict=True):
        warps = flat.reshape(each.blocks, -1)
        starts = warps["start"] - origin
        ends, sm = starts + warps["time"], warps["sm"][:, 0]
        start, end = starts.min(1), ends.max(1)
        kept = numpy.isin(sm, numpy.unique(sm)[:shown])
        few = numpy.flatnonzero(sm == sm.min())[:16]
        rows.append(
            asdict(each)
            | {
                "span": [int(start.min()), int(end.max())],
                "sms": len(numpy.unique(sm)),
                "mean": round((end - start).mean()),
                "deciles": numpy.percentile(end - start, range(0, 101, 10)).round().tolist(),
                "shown": numpy.stack([numpy.arange(each.blocks), sm, start, end])[:, kept].tolist(),
                "warps": [warps["slot"][few].tolist(), starts[few].tolist(), ends[few].tolist()],
            }
        )
    return rows


def alone() -> Iterator[tuple[str, list[Row]]]:
    for kind, rounds in KINDS.items():
        run([Launch(kind, SMS, rounds)])
        yield "lone", run([Launch(kind, 1, rounds)])
        for per_sm in range(1, 9):
            yield "occupancy", run([Launch(kind, SMS * per_sm, rounds)], shown=8)
        yield "waves", run([Launch(kind, SMS * 64, rounds)], shown=12)


def duels() -> Iterator[tuple[str, list[Row]]]:
    """A short kernel joins a long one on every SM."""
    for first, second in itertools.product(KINDS, KINDS):
        for older, younger in ((1, 1), (2, 1), (4, 1), (6, 1), (1, 4)):
            if "tiles" in (first, second) and older + younger > 4:
                older, younger = min(older, 3), min(younger, 3)
            early = Launch(first, SMS * older, KINDS[first] * 32 // (older + 1))
            late = Launch(second, SMS * younger, KINDS[second] // 2, urgent=True, delay=30)
            yield "duel", run([early, late], shown=1)
            if second == first:
                yield "long", run([early], shown=1)


def passing() -> Iterator[tuple[str, list[Row]]]:
    """A short kernel passes through the waves of a large one."""
    for bulk, urgent in itertools.product(KINDS, ("horner", "read1", "waves", "barriers")):
        late = Launch(urgent, 32, KINDS[urgent] // 4, urgent=True, delay=400)
        yield "passing", run([Launch(bulk, SMS * 64, KINDS[bulk]), late], shown=0)


def drawing() -> Iterator[tuple[str, list[Row]]]:
    """What a few SMs can draw from memory and from the L2 cache."""
    for kind in ("read1", "read4", "cached1", "cached4", "copy1", "copy4", "fill"):
        run([Launch(kind, SMS * 8, 128)])
        for blocks in (1, 8, 16, 33, 66, 132, 264, 396, 528, 792, 1056):
            yield "draw", run([Launch(kind, blocks, 256)], shown=0)
            yield "draw", run([Launch(kind, blocks, 64, threads=32)], shown=0)
        for sms, per_sm in itertools.product((8, 16, 32, 64), (1, 2, 4, 8)):
            yield f"draw-{sms}", run([Launch(kind, sms * per_sm, 256, True)], sms, shown=0)


def loaded() -> Iterator[tuple[str, list[Row]]]:
    """Round trips beside traffic, from SMs of their own and from the traffic's."""
    probes = [
        Launch("chase_memory", 8, 24, True, 60, threads=32),
        Launch("chase_cache", 8, 24, True, threads=32),
        Launch("read1", 8, 12, True),
        Launch("read4", 32, 12, True),
        Launch("cached1", 8, 12, True),
    ]
    for split, sms in ((8, SMS - 8), (None, SMS)):
        run(probes, split)
        yield f"idle-{split}", run(probes, split, shown=0)
        for kind, quarters in itertools.product(LOADS, (1, 2, 4, 6, 8, 12, 16, 24, 28)):
            load = Launch(kind, sms * quarters // 4, LOAD_ROUNDS)
            yield f"loaded-{split}", run([load, *probes], split, shown=0)


def main() -> None:
    with gzip.open(sys.argv[1], "wt") as file:
        for study in (alone, duels, passing, drawing, loaded):
            with attempt(study.__name__):
                for name, rows in study():
                    file.write(json.dumps({"experiment": name, "launches": rows}) + "\n")


if __name__ == "__main__":
    main()
