#!/usr/bin/env python3
"""Times what a user of PyTorch feels, on whichever NCCL is preloaded. Start it with torchrun.

It prints a training step for each way to spread a model, a matrix product beside a rank that
waits, and large allreduces. With the argument `two-shot` those are PyTorch's own, on its symmetric
memory, and with `steps` it prints only the steps.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import _symmetric_memory as symmetric
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

WIDTH, HEAD, TOKENS, SEQUENCES, LAYERS = 2048, 128, 2048, 8, 4  # 200 M parameters
SHAPES = dict.fromkeys(("query", "key", "value", "out"), (WIDTH, WIDTH))
SHAPES |= {"up": (WIDTH, 4 * WIDTH), "down": (4 * WIDTH, WIDTH)}
STEPS = 12
MIB = 1 << 20


def report(name: str, value: float, unit: str) -> None:
    if dist.get_rank() == 0:
        print(f"{name} {value:.3f} {unit}", flush=True)


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """Each repeat ends when every rank's work has. The first two only warm up."""
    times = []
    for _ in range(repeats + 2):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        dist.barrier()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        for name, shape in SHAPES.items():
            self.add_module(name, nn.Linear(*shape, False, "cuda"))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normal = nn.functional.rms_norm(x, (WIDTH,))
        heads = [part(normal).unflatten(2, (-1, HEAD)) for part in (self.query, self.key, self.value)]
        mixed = nn.functional.scaled_dot_product_attention(
            *(each.transpose(1, 2) for each in heads), is_causal=True
        )
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        hidden = self.up(nn.functional.rms_norm(x, (WIDTH,)))
        return x + self.down(nn.functional.gelu(hidden))


def make_model(way: str) -> nn.Module:
    torch.manual_seed(0)
    model = nn.Sequential(*(Layer() for _ in range(LAYERS)))
    if way == "ddp":
        return nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    mesh = dist.init_device_mesh("cuda", (dist.get_world_size(),))
    if way == "fsdp2":
        for part in (*model, model):
            precision = MixedPrecisionPolicy(torch.bfloat16, torch.float32)
            fully_shard(part, mesh=mesh, mp_policy=precision)
    if way == "tp":
        for layer in model:
            plan = {n: RowwiseParallel() if n in ("out", "down") else ColwiseParallel() for n in SHAPES}
            parallelize_module(layer, mesh, plan)
    return model


def time_step(way: str) -> float:
    """Returns the last loss, over all ranks."""
    model = make_model(way)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    batch = torch.randn(SEQUENCES, TOKENS, WIDTH, device="cuda", dtype=torch.bfloat16)
    inputs = batch if way == "tp" else batch.chunk(dist.get_world_size())[dist.get_rank()]
    target = inputs.float() / 2
    last = torch.zeros((), device="cuda")

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.mse_loss(model(inputs).float(), target)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        last.copy_(loss.detach())

    report(f"step_{way}", 1e3 * median_seconds(step, STEPS), "ms")
    dist.all_reduce(last, dist.ReduceOp.AVG)
    return float(last)


def time_products() -> None:
    """Rank 0 multiplies: first alone, and then while all the others wait for it in a call."""
    matrix = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    data = torch.zeros(16 * MIB // 4, device="cuda")
    repeats = 200
    for name in ("", "product_alone", "product_beside_wait"):
        dist.all_reduce(data)
        torch.cuda.synchronize()
        if dist.get_rank() == 0:
            time.sleep(0.02)
            start = time.perf_counter()
            for _ in range(repeats):
                matrix @ matrix
            torch.cuda.synchronize()
            if name:
                report(name, 1e6 * (time.perf_counter() - start) / repeats, "us")
        elif name != "product_beside_wait":
            time.sleep(0.3)
        dist.all_reduce(data)
        torch.cuda.synchronize()


def time_allreduce(size: int, is_two_shot: bool) -> None:
    calls = 10
    group = dist.group.WORLD.group_name
    empty = symmetric.empty if is_two_shot else torch.empty
    data = empty(size // 2, dtype=torch.bfloat16, device="cuda")
    if is_two_shot:
        symmetric.rendezvous(data, group)

    def reduce() -> None:
        if is_two_shot:
            torch.ops.symm_mem.two_shot_all_reduce_(data, "sum", group)
        else:
            dist.all_reduce(data)

    reduce()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            reduce()
    data.fill_(1)
    graph.replay()
    torch.testing.assert_close(data, torch.full_like(data, dist.get_world_size() ** calls))

    def replay() -> None:
        for _ in range(calls):
            graph.replay()

    report(f"allreduce_{size}", 1e6 * median_seconds(replay, 3) / calls**2, "us")


def main() -> None:
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", device_id=device)
    time_step("none")
    losses = [time_step(way) for way in ("ddp", "fsdp2", "tp")]
    if max(losses) > 1.02 * min(losses):
        sys.exit(f"the ways of training disagree on the loss: {losses}")
    if "steps" not in sys.argv:
        time_products()
        for size in (32 * MIB, 128 * MIB):
            time_allreduce(size, is_two_shot="two-shot" in sys.argv)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
