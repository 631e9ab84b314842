"""Runs simple.toml in SimPy, as a user would model it, and prints its blocks and time as JSON.

The GPU is one pool of slots, served by priority. There are no SMs, queues or launch costs, so
this does less for each block than smsched does.
"""

import json
import random
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

import simpy
from simpy.events import ProcessGenerator
from simpy.resources.resource import PriorityRequest

SLOTS = 1056


def microseconds(text: str) -> float:
    return float(text[:-2]) * {"us": 1, "ms": 1000}[text[-2:]]


class Model:
    def __init__(self, scenario: dict[str, Any]) -> None:
        self.scenario = scenario
        self.clock = simpy.Environment()
        self.slots = simpy.PriorityResource(self.clock, SLOTS)
        self.blocks = 0
        for task in scenario["task"].values():
            self.clock.process(self.task(task))

    def task(self, task: dict[str, Any]) -> ProcessGenerator:
        period = microseconds(task.get("period", "0us"))
        release = 0.0
        while max(release, self.clock.now) < microseconds(self.scenario["duration"]):
            yield self.clock.timeout(max(0, release - self.clock.now))
            for step in task["steps"]:
                priority = self.scenario["stream"][step["stream"]]["priority"]
                yield from self.launch(self.scenario["kernel"][step["launch"]], priority)
            release += period

    def launch(self, kernel: dict[str, Any], priority: int) -> ProcessGenerator:
        low, high = map(microseconds, kernel["block_time"]["uniform"])
        blocks = []
        for _ in range(kernel["grid"]):
            slot = self.slots.request(priority)
            yield slot
            blocks.append(self.clock.process(self.block(slot, random.uniform(low, high))))
        yield self.clock.all_of(blocks)

    def block(self, slot: PriorityRequest, length: float) -> ProcessGenerator:
        yield self.clock.timeout(length)
        self.slots.release(slot)
        self.blocks += 1


def main() -> None:
    random.seed(1)
    model = Model(tomllib.loads(Path(sys.argv[1]).read_text()))
    start = time.perf_counter_ns()
    model.clock.run()
    secs, nanos = divmod(time.perf_counter_ns() - start, 10**9)
    print(json.dumps({"blocks": model.blocks, "time": {"secs": secs, "nanos": nanos}}))


if __name__ == "__main__":
    main()
