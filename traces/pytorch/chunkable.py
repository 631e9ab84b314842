"""Bulk kernels of a user's own, which can be launched a chunk of blocks at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy
import torch
import triton
import triton.language as tl

WORDS = 1 << 28


@cache
def buffers() -> tuple[Any, Any]:
    return torch.randn(WORDS, device="cuda"), torch.zeros(WORDS, device="cuda")


@cache
def function(name: str, stamped: bool) -> Any:
    return module(stamped).get_function(name)


@cache
def module(stamped: bool) -> Any:
    source = Path(__file__).with_name("kernels.cu").read_text()
    return cupy.RawModule(code=source, options=("-DSTAMPS",) * stamped)


def launch(
    name: str, first: int, blocks: int, rounds: int, stamps: int = 0, threads: int = 256
) -> None:
    """Launches a kernel of kernels.cu on PyTorch's stream. `stamps` is an address, or 0."""
    source, target = (numpy.uint64(buffer.data_ptr()) for buffer in buffers())
    arguments = (source, target, numpy.uint32(first), numpy.uint32(rounds), numpy.uint64(stamps))
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        function(name, stamps != 0)((blocks,), (threads,), arguments)


@triton.jit(do_not_specialize=["first"])  # type: ignore[untyped-decorator]
def product(a, b, c, first, SIDE: tl.constexpr, DEPTH: tl.constexpr):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    tile, across = first + tl.program_id(0), SIDE // 128
    rows = (tile // (8 * across) * 8 + tile % 8) * 128 + tl.arange(0, 128)
    columns = tile % (8 * across) // 8 * 128 + tl.arange(0, 128)
    inner = tl.arange(0, 64)
    total = tl.zeros((128, 128), tl.float32)
    for step in range(0, DEPTH, 64):
        left = tl.load(a + rows[:, None] * DEPTH + (step + inner)[None, :])
        right = tl.load(b + (step + inner)[:, None] * SIDE + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * SIDE + columns[None, :], total.to(tl.float16))


@triton.jit(do_not_specialize=["first"])  # type: ignore[untyped-decorator]
def standardize(x, y, first, ROWS: tl.constexpr):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    for row in range(ROWS):
        at = ((first + tl.program_id(0)) * ROWS + row) * 2048 + tl.arange(0, 2048)
        values = tl.load(x + at)
        values -= tl.sum(values) / 2048
        tl.store(y + at, values * tl.rsqrt(tl.sum(values * values) / 2048 + 1e-5))


@triton.jit(do_not_specialize=["first"])  # type: ignore[untyped-decorator]
def mixer(queries, keys, values, y, first, LENGTH: tl.constexpr):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    tile, inner = first + tl.program_id(0), tl.arange(0, 64)
    own = (tile * 128 + tl.arange(0, 128))[:, None] * 64 + inner[None, :]
    query = tl.load(queries + own)
    total, weight = tl.zeros((128, 64), tl.float32), tl.zeros((128,), tl.float32)
    for step in range(0, LENGTH, 64):
        at = (tile * 128 // LENGTH * LENGTH + step + inner)[:, None] * 64 + inner[None, :]
        scores = tl.exp2(tl.dot(query, tl.trans(tl.load(keys + at))) * 0.1)
        weight += tl.sum(scores, 1)
        total = tl.dot(scores.to(tl.float16), tl.load(values + at), total)
    tl.store(y + own, (total / weight[:, None]).to(tl.float16))


@triton.jit(do_not_specialize=["first"])  # type: ignore[untyped-decorator]
def gated(x, weights, y, first, DEPTH: tl.constexpr):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    tile, inner = first + tl.program_id(0), tl.arange(0, 32)
    rows, columns = tile // 64 * 64 + tl.arange(0, 64), tile % 64 * 64 + tl.arange(0, 64)
    gate, up = tl.zeros((64, 64), tl.float32), tl.zeros((64, 64), tl.float32)
    for step in range(0, DEPTH, 32):
        left = tl.load(x + rows[:, None] * DEPTH + (step + inner)[None, :])
        at = (step + inner)[:, None] * 8192 + columns[None, :]
        gate = tl.dot(left, tl.load(weights + at), gate)
        up = tl.dot(left, tl.load(weights + at + 4096), up)
    tl.store(y + rows[:, None] * 4096 + columns[None, :], (up * tl.sigmoid(gate)).to(tl.float16))


@cache
def matrices() -> list[Any]:
    return [torch.randn(8192, 8192, device="cuda", dtype=torch.float16) for _ in range(3)]


def launch_product(first: int, blocks: int) -> None:
    product[(blocks,)](*matrices(), first, 8192, 8192, num_warps=8, num_stages=3)


def launch_gated(first: int, blocks: int) -> None:
    gated[(blocks,)](*matrices(), first, 4096, num_warps=4, num_stages=4)


def launch_mixer(first: int, blocks: int) -> None:
    mixer[(blocks,)](*matrices(), buffers()[1].view(torch.float16), first, 4096, num_warps=8)


def launch_standardize(first: int, blocks: int) -> None:
    standardize[(blocks,)](*buffers(), first, 16, num_warps=8)


@dataclass(frozen=True)
class Chunkable:
    """`wave` is about the blocks that an H100 holds, and a job has `passes` over the grid."""

    launch: Callable[[int, int], None]
    grid: int
    passes: int
    wave: int = 1056

    def run(self, chunk: int) -> None:
        for first in range(0, self.grid, chunk):
            self.launch(first, min(chunk, self.grid - first))


ROUNDS = {
    "triad": 48,
    "heat": 128,
    "lookup": 48,
    "horner": 3000,
    "waves": 400,
    "orbit": 3600,
    "tiles": 400,
    "walks": 3000,
    "bodies": 6,
    "options": 128,
    "sparse": 24,
    "sharpen": 64,
    "digest": 4000,
    "fractal": 2000,
    "transpose": 32,
    "counts": 96,
    "lattice": 32,
    "rays": 24,
    "align": 120,
    "tomogram": 720,
    "quadrature": 200,
    "seismic": 64,
    "quantize": 64,
    "forest": 12,
    "centres": 6,
    "merge": 16,
    "prices": 400,
    "kepler": 24,
}


def in_cuda(name: str, grid: int, passes: int, wave: int = 1056) -> Chunkable:
    return Chunkable(lambda at, count: launch(name, at, count, ROUNDS[name]), grid, passes, wave)


STUDIED = {
    "triad": in_cuda("triad", 8192, 3),
    "heat": in_cuda("heat", 8192, 4),
    "lookup": in_cuda("lookup", 12000, 2),
    "horner": in_cuda("horner", 16000, 2),
    "waves": in_cuda("waves", 20000, 2),
    "orbit": in_cuda("orbit", 10000, 1),
    "tiles": in_cuda("tiles", 8000, 2, wave=528),
    "walks": in_cuda("walks", 16000, 2),
}
SECOND = {
    "bodies": in_cuda("bodies", 12000, 2, wave=792),
    "options": in_cuda("options", 8192, 3),
    "sparse": in_cuda("sparse", 16000, 2),
    "sharpen": in_cuda("sharpen", 16384, 2),
    "digest": in_cuda("digest", 14000, 1),
    "fractal": in_cuda("fractal", 16384, 1),
    "product": Chunkable(launch_product, 4096, 3, wave=264),
    "standardize": Chunkable(launch_standardize, 8192, 8),
}
THIRD = {
    "transpose": in_cuda("transpose", 8192, 6),
    "counts": in_cuda("counts", 10000, 3),
    "lattice": in_cuda("lattice", 16384, 1),
    "rays": in_cuda("rays", 12288, 1),
    "align": in_cuda("align", 14000, 2),
    "tomogram": in_cuda("tomogram", 16384, 1),
    "quadrature": in_cuda("quadrature", 9000, 2, wave=792),
    "mixer": Chunkable(launch_mixer, 8192, 2, wave=264),
}
SET_ASIDE = {
    "seismic": in_cuda("seismic", 16384, 2),
    "quantize": in_cuda("quantize", 12000, 3),
    "forest": in_cuda("forest", 14000, 2),
    "centres": in_cuda("centres", 15000, 1, wave=792),
    "merge": in_cuda("merge", 16000, 1),
    "prices": in_cuda("prices", 13000, 2),
    "kepler": in_cuda("kepler", 10000, 2),
    "gated": Chunkable(launch_gated, 8192, 3, wave=528),
}
KERNELS = STUDIED | SECOND | THIRD | SET_ASIDE
