"""usage: torchrun --nproc-per-node 8 mesh.py

Trains on a mesh of 2 replicas, 2 shards and 2 tensor-parallel ranks, with one rank late in each
step, and compares the losses with those of one process. Its matrix products need whole
multiprocessors, so it hangs if the ranks that wait hold them.
"""

import os
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

WIDTH, ROWS, STEPS = 1024, 2048, 4


def make_model() -> nn.Sequential:
    torch.manual_seed(0)
    blocks = (
        nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
        for _ in range(3)
    )
    return nn.Sequential(*blocks).cuda()


def train(model: nn.Module, part: int, parts: int) -> torch.Tensor:
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)
    losses = []
    for step in range(STEPS):
        torch.manual_seed(step)
        inputs = torch.randn(4 * ROWS, WIDTH, device="cuda").chunk(parts)[part]
        if parts > 1 and dist.get_rank() == 2 * step + 1:
            time.sleep(0.2)
        loss = nn.functional.mse_loss(model(inputs), inputs + 1)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.detach())
    return torch.stack(losses)


def main() -> None:
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    torch.set_float32_matmul_precision("high")
    dist.init_process_group("nccl", device_id=device)
    mesh = dist.init_device_mesh("cuda", (2, 2, 2), mesh_dim_names=("replica", "shard", "tensor"))
    model = make_model()
    for block in model:
        parallelize_module(block, mesh["tensor"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
        fully_shard(block, mesh=mesh["replica", "shard"])
    fully_shard(model, mesh=mesh["replica", "shard"])

    losses = train(model, dist.get_rank() // 2, 4)
    dist.all_reduce(losses, dist.ReduceOp.AVG)
    torch.testing.assert_close(losses, train(make_model(), 0, 1), rtol=2e-3, atol=0)
    dist.destroy_process_group()
    print("passed mesh", flush=True)


if __name__ == "__main__":
    main()
