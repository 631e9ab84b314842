"""The PyTorch workloads that record.py measures, with random weights, and how they are paired."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.nn import functional

Operation = Callable[[Any], Any]
Built = tuple[Operation, Any]


@dataclass(frozen=True)
class Workload:
    """`build` gives an operation and its input, which can be split along its first dimension."""

    build: Callable[[], Built]
    eager: bool = False
    repeats: int = 1


def tensor(*shape: int, dtype: Any = torch.float16) -> Any:
    return torch.randn(*shape, device="cuda", dtype=dtype)


def frozen(model: Any) -> Any:
    return model.cuda().half().eval().requires_grad_(False)


def vision(name: str, batch: int, layout: Any = torch.contiguous_format) -> Built:
    import torchvision

    model = frozen(torchvision.models.get_model(name)).to(memory_format=layout)
    return model, tensor(batch, 3, 224, 224).contiguous(memory_format=layout)


def encoder_layers(count: int, width: int, heads: int) -> Any:
    def layer() -> Any:
        return nn.TransformerEncoderLayer(
            width, heads, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
        )

    return nn.Sequential(*(layer() for _ in range(count)))


def vit() -> Built:
    patches, layers = (
        frozen(nn.Conv2d(3, 384, 16, 16)),
        frozen(encoder_layers(4, 384, 6)),
    )
    return lambda x: layers(patches(x).flatten(2).transpose(1, 2)).mean(1), tensor(2, 3, 224, 224)


def decoder() -> Built:
    """One token of a four-layer decoder, with 512 tokens in its cache."""
    width = 1024
    sizes = ((width, width), (width, width), (4 * width, width), (width, 4 * width))
    layers = [([tensor(*size) / 32 for size in sizes], tensor(2, 4, 16, 512, 64)) for _ in range(4)]

    def step(x: Any) -> Any:
        for (query, out, up, down), cache in layers:
            heads = functional.linear(functional.layer_norm(x, [width]), query).view(4, 16, 1, 64)
            seen = functional.scaled_dot_product_attention(heads, cache[0], cache[1])
            x = x + functional.linear(seen.reshape(4, width), out)
            hidden = functional.linear(functional.layer_norm(x, [width]), up)
            x = x + functional.linear(functional.silu(hidden), down)
        return x

    return step, tensor(4, width)


def mlp() -> Built:
    blocks = (nn.Sequential(nn.Linear(1024, 1024), nn.LayerNorm(1024), nn.Tanh()) for _ in range(8))
    return frozen(nn.Sequential(*blocks)), tensor(64, 1024)


def gemm(rows: int, inner: int, columns: int, dtype: Any, tf32: bool = False) -> Built:
    weights = tensor(inner, columns, dtype=dtype)

    def multiply(x: Any) -> Any:
        torch.backends.cuda.matmul.allow_tf32 = tf32
        product = x @ weights
        torch.backends.cuda.matmul.allow_tf32 = False
        return product

    return multiply, tensor(rows, inner, dtype=dtype)


def softmax_norm() -> Built:
    return lambda x: functional.layer_norm(x.softmax(-1), [4096]), tensor(16384, 4096)


def reductions() -> Built:
    return lambda x: (x.sum(1), x.amax(0)), tensor(8192, 8192, dtype=torch.float32)


def attention() -> Built:
    def attend(x: Any) -> Any:
        return functional.scaled_dot_product_attention(x, x, x, is_causal=True)

    return attend, tensor(8, 16, 1024, 128, dtype=torch.bfloat16)


def convolutions() -> Built:
    model = frozen(nn.Sequential(nn.Conv2d(128, 128, 3, padding=1, bias=False), nn.ReLU()))
    layout = torch.channels_last
    images = tensor(64, 128, 56, 56).contiguous(memory_format=layout)
    return model.to(memory_format=layout), images


def training() -> Built:
    model = encoder_layers(2, 1024, 16).cuda().bfloat16()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-5)

    def step(x: Any) -> None:
        optimizer.zero_grad()
        model(x).float().square().mean().backward()
        optimizer.step()

    return step, tensor(16, 512, 1024, dtype=torch.bfloat16)


def copies() -> Built:
    return lambda x: x.clone().transpose(1, 2).contiguous(), tensor(64, 1024, 1024)


def pointwise() -> Built:
    return lambda x: functional.gelu(x) + x, tensor(8192, 8192, dtype=torch.float32)


def spectrum() -> Built:
    """A block of sonar samples from the host, its spectrogram, and the loudest bins back."""
    samples, peaks = torch.randn(16, 32768).pin_memory(), torch.empty(16, 64).pin_memory()

    def analyze(window: Any) -> None:
        frames = samples.cuda(non_blocking=True).unfold(1, 1024, 512) * window
        power = torch.fft.rfft(frames).abs().log1p().mean(1)
        peaks.copy_(power.topk(64).values, non_blocking=True)

    return analyze, torch.hann_window(1024, device="cuda")


def recommender() -> Built:
    table, layers = tensor(2_000_000, 64), []
    for inputs, outputs in ((26 * 26, 1024), (1024, 1024), (1024, 256), (256, 8)):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    top = frozen(nn.Sequential(*layers))

    def rank(items: Any) -> Any:
        features = functional.embedding(items, table).sum(2)
        return top((features @ features.transpose(1, 2)).flatten(1)).sigmoid()

    return rank, torch.randint(len(table), (512, 26, 8), device="cuda")


def tracker() -> Built:
    cell, head = frozen(nn.LSTMCell(256, 768)), frozen(nn.Linear(768, 256))

    def follow(x: Any) -> Any:
        state = None
        for _ in range(8):
            state = cell(x, state)
            x = head(state[0]).tanh()
        return x

    return follow, tensor(32, 256)


def camera() -> Built:
    """A frame from the host is scaled and filtered, and its strongest edge comes back."""
    frame = torch.randint(256, (1, 3, 720, 1280), dtype=torch.uint8).pin_memory()
    found = torch.empty(1).pin_memory()

    def edges(filters: Any) -> None:
        image = frame.cuda(non_blocking=True).float() / 255
        image = functional.interpolate(image, (480, 640), mode="bilinear")
        strength = functional.conv2d(image - image.mean(), filters, padding=2).square().sum(1)
        found.copy_(functional.max_pool2d(strength.sqrt(), 4).amax(), non_blocking=True)

    return edges, tensor(8, 3, 5, 5, dtype=torch.float32)


def cloud() -> Built:
    """Each point's nearest neighbours, and a small network over them."""
    network = frozen(nn.Sequential(nn.Linear(8, 64), nn.ReLU(), nn.Linear(64, 128)))

    def describe(points: Any) -> Any:
        distances = points.square().sum(1) - 2 * points @ points.T
        near = points[distances.topk(16, largest=False).indices] - points[:, None]
        return network(near.half()).amax(1)

    return describe, tensor(2048, 8, dtype=torch.float32)


def on(operation: Operation, *shape: int) -> Callable[[], Built]:
    return lambda: (operation, tensor(*shape, dtype=torch.float32))


def embedding() -> Built:
    table = tensor(4_000_000, 128)
    rows = torch.randint(len(table), (65536, 16), device="cuda")
    return lambda x: functional.embedding(x, table).mean(1), rows


def segmenter() -> Built:
    """A U-Net of three levels labels each pixel."""

    def stage(inputs: int, outputs: int) -> Any:
        return frozen(nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU()))

    down, up = [stage(8, 32), stage(32, 64), stage(64, 128)], [stage(192, 64), stage(96, 16)]

    def label(x: Any) -> Any:
        levels = [down[0](x)]
        for step in down[1:]:
            levels.append(step(functional.max_pool2d(levels[-1], 2)))
        x = levels.pop()
        for step in up:
            x = step(torch.cat([functional.interpolate(x, scale_factor=2), levels.pop()], 1))
        return x.argmax(1)

    return label, tensor(1, 8, 256, 256)


def keyword() -> Built:
    """A second of sound from the host, and the likeliest of 35 words back."""
    sound, word = torch.randn(8, 1, 16000).half().pin_memory(), torch.empty(8).pin_memory()
    layers: list[Any] = [nn.Conv1d(1, 128, 400, 160)]
    for _ in range(5):
        layers += [nn.Conv1d(128, 128, 9, groups=128), nn.Conv1d(128, 128, 1), nn.Hardswish()]
    network = frozen(nn.Sequential(*layers))

    def spot(words: Any) -> None:
        scores = network(sound.cuda(non_blocking=True)).mean(2) @ words
        word.copy_(scores.float().softmax(1).amax(1), non_blocking=True)

    return spot, tensor(128, 35)


def planner() -> Built:
    """Rolls 8,192 sampled plans through learned dynamics, and averages the best."""
    layers = nn.Sequential(nn.Linear(32, 128), nn.SiLU(), nn.Linear(128, 24))
    dynamics = layers.cuda().requires_grad_(False)

    def plan(controls: Any) -> Any:
        state = torch.zeros(8192, 24, device="cuda")
        for control in controls:
            state = state + 0.1 * dynamics(torch.cat([state, control], 1))
        return (-state.square().sum(1)).softmax(0) @ controls[0]

    return plan, tensor(6, 8192, 8, dtype=torch.float32)


def flow() -> Built:
    """Warps one picture towards another, and refines the displacement twice."""
    refine, target = frozen(nn.Conv2d(32, 2, 3, padding=1)), tensor(1, 16, 240, 320)
    start = tensor(1, 240, 320, 2).tanh()

    def align(source: Any) -> Any:
        places = start
        for _ in range(2):
            warped = functional.grid_sample(source, places, align_corners=False)
            places = places + 0.01 * refine(torch.cat([warped, target], 1)).permute(0, 2, 3, 1)
        return places

    return align, tensor(1, 16, 240, 320)


def beams() -> Built:
    """Forms 256 beams from 64 antennas, and finds each one's strongest rise above its mean so far."""
    weights = tensor(256, 64, dtype=torch.complex64)
    counts = torch.arange(1, 8193, device="cuda")

    def form(samples: Any) -> Any:
        power = (weights @ samples).abs().square()
        return (power * counts / power.cumsum(1)).argmax(1)

    return form, tensor(64, 8192, dtype=torch.complex64)


def batched() -> Built:
    return lambda x: torch.bmm(x, x), tensor(48, 1024, 1024, dtype=torch.bfloat16)


def volumes() -> Built:
    model = frozen(nn.Sequential(nn.Conv3d(32, 64, 3, padding=1), nn.InstanceNorm3d(64)))
    return model, tensor(4, 32, 64, 96, 96)


def optimizer_step() -> Built:
    weights = [tensor(2048, 2048, dtype=torch.float32).requires_grad_() for _ in range(24)]
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    adam = torch.optim.Adam(weights, capturable=True, foreach=True)
    return lambda _: adam.step(), weights[0]


def scatter() -> Built:
    sums = tensor(1_000_000, 32, dtype=torch.float32)
    rows = torch.randint(len(sums), (4_000_000,), device="cuda")
    return lambda x: sums.index_add_(0, rows, x), tensor(len(rows), 32, dtype=torch.float32)


def pooling() -> Built:
    def pool(x: Any) -> Any:
        return functional.avg_pool2d(functional.silu(functional.group_norm(x, 32)), 3, 1)

    return pool, tensor(16, 256, 128, 128)


def reranker() -> Built:
    layers = frozen(encoder_layers(2, 768, 12))
    return lambda x: layers(x)[:, 0].float().sum(1).argsort(), tensor(16, 64, 768)


def contacts() -> Built:
    """Three steps of 1,024 spheres that push each other apart."""

    def settle(places: Any) -> Any:
        for _ in range(3):
            apart = places[:, None] - places
            overlap = (0.3 - apart.norm(dim=2, keepdim=True)).clamp_min(0)
            places = places + (apart * overlap).sum(1)
        return places

    return settle, tensor(1024, 3, dtype=torch.float32)


def depth() -> Built:
    """The shift between two cameras' pictures that matches each patch best."""

    def match(pair: Any) -> Any:
        shifted = pair[1].unfold(1, 600, 1).transpose(0, 1)
        costs = (shifted - pair[0, :, :600]).abs()
        return functional.avg_pool2d(costs, 3, 1).argmin(0)

    return match, tensor(2, 360, 623)


def equalizer() -> Built:
    """Radio symbols are divided by the channel's estimate, and become soft bits."""
    pilots, points = tensor(32, 1, 4096, dtype=torch.complex64), tensor(16, dtype=torch.complex64)

    def demap(samples: Any) -> Any:
        symbols = (torch.fft.fft(samples) * pilots).mean(0)
        return (-(symbols[..., None] - points).abs().square()).log_softmax(-1)

    return demap, tensor(32, 14, 4096, dtype=torch.complex64)


def upscaler() -> Built:
    layers = (nn.Conv2d(64, 256, 3, padding=1), nn.PixelShuffle(2), nn.LeakyReLU())
    return frozen(nn.Sequential(*layers)), tensor(8, 64, 192, 192)


def logits() -> Built:
    words, wanted = tensor(2048, 32000), torch.randint(32000, (4096,), device="cuda")
    return lambda x: functional.cross_entropy((x @ words).float(), wanted), tensor(4096, 2048)


URGENT = {
    "squeezenet": Workload(lambda: vision("squeezenet1_1", 4)),
    "decoder": Workload(decoder),
    "mlp-eager": Workload(mlp, eager=True),
    "mobilenet": Workload(lambda: vision("mobilenet_v3_small", 1, torch.channels_last)),
    "vit": Workload(vit),
}
BULK = {
    "gemm-fp16": Workload(lambda: gemm(8192, 2048, 2048, torch.float16), repeats=32),
    "softmax-norm": Workload(softmax_norm, repeats=16),
    "attention": Workload(attention, repeats=32),
    "convolutions": Workload(convolutions, repeats=24),
    "copies": Workload(copies, repeats=8),
    "pointwise-eager": Workload(pointwise, eager=True, repeats=8),
    "gemm-tf32": Workload(lambda: gemm(4096, 1024, 4096, torch.float32, tf32=True), repeats=32),
    "reductions": Workload(reductions, repeats=16),
    "transformer-train": Workload(training),
}
# Traced to study mechanisms and the profiler's overhead, and part of no held-out pair.
STUDIED = {
    "resnet18": Workload(lambda: vision("resnet18", 1)),
    "resnet18-eager": Workload(lambda: vision("resnet18", 1), eager=True),
    "vit-eager": Workload(vit, eager=True),
    "decoder-eager": Workload(decoder, eager=True),
    "gemm-bf16": Workload(lambda: gemm(4096, 4096, 4096, torch.bfloat16), repeats=24),
    "gemm-fp32": Workload(lambda: gemm(4096, 2048, 4096, torch.float32), repeats=4),
    "elementwise": Workload(lambda: (lambda x: (x * x).sigmoid(), tensor(1 << 27)), repeats=8),
}
FURTHER = {
    "spectrum": Workload(spectrum),
    "recommender": Workload(recommender),
    "tracker": Workload(tracker),
    "camera-eager": Workload(camera, eager=True),
    "cloud": Workload(cloud),
    "sorting": Workload(on(torch.sort, 1 << 25), repeats=3),
    "spectra": Workload(on(lambda x: torch.fft.rfft2(x).abs(), 32, 1024, 1024), repeats=12),
    "embedding": Workload(embedding, repeats=12),
    "gemm-fp64": Workload(lambda: gemm(4096, 2048, 4096, torch.float64), repeats=4),
    "scaling": Workload(
        on(lambda x: functional.interpolate(x, scale_factor=2, mode="bicubic"), 4, 8, 1024, 1024),
        repeats=4,
    ),
}
THIRD = {
    "segmenter": Workload(segmenter),
    "keyword": Workload(keyword),
    "planner": Workload(planner),
    "flow-eager": Workload(flow, eager=True),
    "beams": Workload(beams),
    "batched": Workload(batched, repeats=24),
    "vgg": Workload(lambda: vision("vgg11_bn", 48, torch.channels_last)),
    "volumes": Workload(volumes, repeats=2),
    "optimizer": Workload(optimizer_step, repeats=2),
    "scatter": Workload(scatter, repeats=4),
    "ranking": Workload(on(lambda x: x.topk(64), 4096, 16384), repeats=4),
    "pooling": Workload(pooling, repeats=4),
}
SET_ASIDE = {
    "classifier": Workload(lambda: vision("alexnet", 2)),
    "reranker": Workload(reranker),
    "contacts": Workload(contacts),
    "depth-eager": Workload(depth, eager=True),
    "equalizer": Workload(equalizer),
    "upscaler": Workload(upscaler, repeats=4),
    "logits": Workload(logits, repeats=2),
    "distances": Workload(on(lambda x: torch.cdist(x, x, p=1), 2048, 64), repeats=2),
    "sampling": Workload(on(lambda x: functional.dropout(x).cumsum(0), 512, 131072), repeats=8),
    "padding": Workload(
        on(lambda x: functional.pad(x, (2, 2, 2, 2), "reflect").flip(2), 64, 1024, 1024), repeats=8
    ),
}
WORKLOADS = URGENT | BULK | STUDIED | FURTHER | THIRD | SET_ASIDE

# The urgent and the bulk workloads of each folder. Nothing may be fitted to the last.
GROUPS = {
    "fitting": (
        "squeezenet decoder mlp-eager spectrum recommender",
        "gemm-fp16 softmax-norm attention convolutions copies gemm-fp32 sorting",
    ),
    "fitting-2": (
        "mobilenet vit tracker camera-eager cloud",
        "gemm-tf32 reductions transformer-train spectra embedding gemm-fp64 scaling",
    ),
    "fitting-3": (
        "segmenter keyword planner flow-eager beams",
        "batched vgg volumes optimizer scatter ranking pooling",
    ),
    "set-aside": (
        "classifier reranker contacts depth-eager equalizer",
        "upscaler logits distances sampling padding",
    ),
}
