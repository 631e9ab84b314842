"""An urgent model beside bulk work, with checked results. `prove.py` pastes advice between the marks.

The arguments choose the situation: RAISED, TRITON, DEVICE_SYNC, PAGEABLE, ALONE, GRAPH and LOADER.
"""

import gc
import os  # noqa: F401
import random
import sys
import time
from collections import deque
from typing import Any

import torch
import triton
import triton.language as tl

FRAMES, WARM_UP = 150, 5
RAISED, TRITON, DEVICE_SYNC, PAGEABLE, ALONE, GRAPH, LOADER = (
    name in sys.argv
    for name in ("RAISED", "TRITON", "DEVICE_SYNC", "PAGEABLE", "ALONE", "GRAPH", "LOADER")
)


@triton.jit  # type: ignore[untyped-decorator]
def iterate(out) -> None:  # type: ignore[no-untyped-def]  # noqa: ANN001
    # @ top iterate
    pid_0, pid_1 = tl.program_id(0), tl.program_id(1)
    # @ end
    place = (pid_1 * 96 + pid_0) * 1024 + tl.arange(0, 1024)
    value = (place % 1000).to(tl.float32)
    for _ in range(200):
        value = tl.sin(value) * 0.9 + tl.exp(-value * value)
    tl.store(out + place, value)


def whole_numbers(*shape: int) -> Any:
    """Their products are exact, whatever kernels the library chooses."""
    return torch.randint(-1, 2, shape, device="cuda").half()


def work(rows: Any) -> Any:
    return (rows @ weights).clamp(-8, 8)


def job(values: Any) -> Any:
    for _ in range(12 if ALONE and not PAGEABLE else 2):
        values = (values * 0.5 + 1).relu()
    return values.clone() if GRAPH else values


def bulk_job() -> Any:
    if LOADER:
        # @ copy
        target.copy_(source, non_blocking=True)
        # @ end
        return target
    if TRITON:
        args, options = [paths], {"num_warps": 8}
        # @ launch iterate
        iterate[(96, 88)](*args, **options)
        # @ end
        return paths
    # @ batch
    result = work(batch)
    # @ end
    return result


def top_up() -> None:
    """Bulk work is queued ahead, so that no second thread competes for Python's lock."""
    while pending and pending[0].query():
        pending.popleft()
    with torch.cuda.stream(background):
        while len(pending) < 12 and not ALONE:
            with torch.cuda.nvtx.range("bulk"):
                results["bulk"] = bulk_job()
            pending.append(background.record_event())


# @ before
# @ end
torch.manual_seed(1)
gc.disable()
batch, weights = whole_numbers(16384, 4096), whole_numbers(4096, 8192)
paths = torch.zeros(96 * 88 * 1024, device="cuda")
on_host = torch.rand(2 << 20 if PAGEABLE else 1 << 14, pin_memory=not PAGEABLE)
source = torch.rand(3000, 4000 if LOADER else 1, pin_memory=True)
target = torch.empty_like(source, device="cuda")
# @ pin
# @ end
urgent, background = torch.cuda.Stream(priority=-3 * RAISED), torch.cuda.Stream()
# @ streams
# @ end
stream, inputs = urgent, on_host.cuda()
pending, results, latencies = deque[Any](), dict[str, Any](), []
torch.cuda.synchronize()
with torch.cuda.stream(stream):
    job(inputs)
# @ capture
if GRAPH:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = job(inputs)
# @ end
top_up()
torch.cuda.synchronize()
start = time.perf_counter_ns()
for frame in range(1, FRAMES + WARM_UP + 1):
    top_up()
    while time.perf_counter_ns() < start + frame * 8_000_000 + random.randrange(500_000):
        pass
    with torch.cuda.stream(stream):
        begin = time.perf_counter_ns()
        with torch.cuda.nvtx.range("frame" if frame > WARM_UP else "warm-up"):
            inputs.copy_(on_host, non_blocking=True)
            # @ job
            if GRAPH:
                graph.replay()
            else:
                result = job(inputs)
            # @ end
            # @ wait
            (torch.cuda if DEVICE_SYNC else stream).synchronize()
            # @ end
        latencies.append(time.perf_counter_ns() - begin)
torch.cuda.synchronize()
ordered = sorted(latencies[WARM_UP:])
values = [it.flatten().double() for it in (result, *results.values())]
total = sum(float(it @ (torch.arange(len(it), device="cuda") % 1009).double()) for it in values)
print(total, ordered[FRAMES // 2], ordered[FRAMES * 99 // 100 - 1])
