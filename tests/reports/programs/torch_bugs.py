"""usage: sundog exec --gpus 4 torchrun --nproc-per-node 4 torch_bugs.py BUG

One rank's slip hangs the job, which ends itself after the report.
"""

import os
import sys
import threading

import torch
import torch.distributed as dist

bug = sys.argv[1]
rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl", device_id=torch.device("cuda", rank))
data = dist.new_group(group_desc="data_parallel")
model = dist.new_group(group_desc="tensor_parallel")
gradients = torch.ones(1 << 20, device="cuda")
loss = torch.ones(1, device="cuda")


def step(number):
    is_odd_one = rank == 2 and number == 2
    groups = (model, data) if bug == "order" and is_odd_one else (data, model)
    for group in groups:
        dist.all_reduce(gradients, group=group)
    if bug == "logging" and is_odd_one:
        dist.all_reduce(loss)
    if bug == "pipeline" and number == 2:
        dist.recv(loss, rank ^ 1, group=model)
        dist.send(loss, rank ^ 1, group=model)
    if bug == "backward":
        error = replica(loss).sum()
        if rank != 2 or number != 3:
            error.backward()
    torch.cuda.synchronize()


if bug == "backward":
    replica = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 8).cuda())
step(1)
threading.Timer(4, os._exit, [0]).start()
step(2)
step(3)
