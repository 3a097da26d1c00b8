"""A sum over all ranks with nccl4py, NVIDIA's own binding.

sundog exec --gpus 4 torchrun --standalone --nproc-per-node 4 examples/sum.py
"""

import nccl.core as nccl
import torch
import torch.distributed as dist

dist.init_process_group("gloo")  # only to pass the unique id on
rank, ranks = dist.get_rank(), dist.get_world_size()
torch.cuda.set_device(rank)
ids = [nccl.get_unique_id() if rank == 0 else None]
dist.broadcast_object_list(ids)
comm = nccl.Communicator.init(nranks=ranks, rank=rank, unique_id=ids[0])

numbers = torch.full((1001,), rank + 1.0, device="cuda")
comm.allreduce(numbers, numbers, nccl.SUM)
assert (numbers == ranks * (ranks + 1) / 2).all()
print(f"rank {rank} has the sum {numbers[0].item():g}")
comm.destroy()
dist.destroy_process_group()
