#!/usr/bin/env python3
"""Trains a small model with DDP and with FSDP, and checks the losses against one process.

    sundog exec --gpus 4 torchrun --standalone --nproc-per-node 4 train.py

Nothing here is special to Sundog but the first check, which proves that PyTorch is using it.
"""

import os
from collections.abc import Callable
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.nn.parallel import DistributedDataParallel

STEPS = 20
ROWS_PER_RANK = 16
WIDTH = 509


def report(text: str) -> None:
    if dist.get_rank() == 0:
        print(text, flush=True)


def check_library() -> None:
    with open("/proc/self/maps") as maps:
        loaded = {Path(line.split(maxsplit=5)[-1].strip()).name for line in maps}
    if "libsundog.so" not in loaded:
        raise SystemExit("Sundog is not loaded; put `sundog exec` before torchrun")


def train(wrap: Callable[[nn.Module], nn.Module], rows: slice) -> torch.Tensor:
    """The loss at each step, on the given rows of batches that are the same everywhere."""
    torch.manual_seed(1)
    layers = nn.Sequential(
        nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH), nn.GELU(),
        nn.Linear(WIDTH, 1),
    )  # fmt: skip
    model = wrap(layers.cuda())
    optimiser = torch.optim.SGD(model.parameters(), lr=0.05)
    losses = []
    for _ in range(STEPS):
        inputs = torch.randn(ROWS_PER_RANK * dist.get_world_size(), WIDTH).cuda()[rows]
        loss = nn.functional.mse_loss(model(inputs), 1 + inputs.mean(1, keepdim=True))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def shard(model: nn.Module) -> nn.Module:
    fully_shard(model)
    return model


def check_training() -> None:
    expected = train(lambda model: model, slice(None))
    first = dist.get_rank() * ROWS_PER_RANK
    ways: dict[str, Callable[[nn.Module], nn.Module]] = {
        "DDP": DistributedDataParallel,
        "FSDP": FullyShardedDataParallel,
        "FSDP2": shard,
    }
    for name, wrap in ways.items():
        losses = train(wrap, slice(first, first + ROWS_PER_RANK))
        dist.all_reduce(losses, dist.ReduceOp.AVG)
        torch.testing.assert_close(losses, expected, rtol=1e-4, atol=1e-6)
        report(f"{name}: the loss falls from {losses[0]:.5f} to {losses[-1]:.5f}, as in one process")


def check_communication() -> None:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    everyone = torch.arange(ranks, device="cuda")

    halves = [dist.new_group(list(range(first, ranks, 2))) for first in range(min(ranks, 2))]
    total = everyone[rank].clone()
    dist.all_reduce(total, group=halves[rank % 2])
    torch.testing.assert_close(total, everyone[rank % 2 :: 2].sum())

    received = torch.empty_like(everyone)
    dist.all_to_all_single(received, rank * ranks + everyone)
    torch.testing.assert_close(received, everyone * ranks + rank)

    # A token goes once round the ring, and each rank adds one.
    token = torch.zeros(100_003, device="cuda")
    if rank > 0:
        dist.recv(token, rank - 1)
    if ranks > 1:
        dist.send(token + 1, (rank + 1) % ranks)
        if rank == 0:
            dist.recv(token, ranks - 1)
        torch.testing.assert_close(token, torch.full_like(token, rank or ranks))
    report("Subgroups, all-to-all, send and receive are right.")


def main() -> None:
    check_library()
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", device_id=device)
    check_training()
    check_communication()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
