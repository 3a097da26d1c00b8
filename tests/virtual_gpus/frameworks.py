"""usage: sundog exec --gpus 4 [torchrun ...] frameworks.py CHECK

Each check uses four devices as its framework's manual says, and knows nothing of Sundog.
"""

import os
import subprocess
import sys
import tempfile
import time

DEVICES = 4


def tensors():
    import torch

    assert torch.cuda.device_count() == DEVICES
    assert len({str(torch.cuda.get_device_properties(d).uuid) for d in range(DEVICES)}) == DEVICES
    parts = [torch.full((1001, 513), float(d), device=d) for d in range(DEVICES)]
    assert [part.device.index for part in parts] == list(range(DEVICES))
    total = sum((part @ part.T).to("cuda:3") for part in parts)
    assert total.device.index == 3 and (total == 513 * (1 + 4 + 9)).all()

    model, rows = torch.nn.Linear(64, 8).cuda(), torch.randn(36, 64).cuda()
    torch.testing.assert_close(torch.nn.DataParallel(model)(rows), model(rows))


def faults():
    """As in a test suite, whose own process has asked for a GPU and stays."""
    import torch

    def status_of(ending):
        start = "import torch; torch.ones(1, device=1).item(); "
        return subprocess.run([sys.executable, "-c", start + ending], check=False).returncode

    assert torch.cuda.is_available()
    assert status_of("torch._assert_async(torch.zeros(1, device=1)); torch.cuda.synchronize(1)")
    assert status_of("torch.ones(1, device=2).item()") == 0


def compiled():
    import torch

    def function(x):
        return (x.sin() * 2 + 1).sum(1)

    x = torch.randn(257, 1023, device="cuda:2")
    result = torch.compile(function)(x)
    assert result.device.index == 2
    torch.testing.assert_close(result, function(x), rtol=1e-4, atol=1e-3)


def share():
    """Needs --gpu-memory 2G."""
    import torch

    assert torch.cuda.mem_get_info(1)[1] == 2 << 30
    kept = [torch.empty(3 << 29, dtype=torch.uint8, device=d) for d in (1, 2)]
    try:
        torch.empty(1 << 30, dtype=torch.uint8, device=1)
    except torch.OutOfMemoryError:
        del kept
        torch.cuda.empty_cache()
        assert torch.ones(1 << 28, device=1).sum() == 1 << 28
    else:
        raise AssertionError("a device gave more than its share")


def symmetric_memory():
    """On eight devices, whose grids together need more than the GPU holds."""
    import torch
    import torch.distributed as dist
    from torch.distributed import _symmetric_memory

    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    if rank % 2 == 1:
        torch.ones(1, device="cuda")  # so device 0 gets the primary context
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", device_id=torch.device(rank))
    name = dist.group.WORLD.group_name
    values = _symmetric_memory.empty(1 << 23, dtype=torch.bfloat16, device=torch.device(rank))
    _symmetric_memory.rendezvous(values, name)
    for step in range(20):
        values.fill_(rank + step)
        time.sleep(0.02 if step % size == rank else 0)
        torch.ops.symm_mem.two_shot_all_reduce_(values, "sum", name)
        assert (values == size * step + size * (size - 1) // 2).all()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch.ops.symm_mem.two_shot_all_reduce_(values, "sum", name)
    values.fill_(1)
    graph.replay()
    graph.replay()
    assert (values == size * size).all()
    dist.destroy_process_group()


def cupy():
    """It has several static runtimes: one for its calls, and one each for CUB and Thrust."""
    import cupy

    assert cupy.cuda.runtime.getDeviceCount() == DEVICES
    parts = []
    for device in (2, 0, 3, 1):
        with cupy.cuda.Device(device):
            part = cupy.sort(cupy.arange(100_003)[::-1] + device)
            assert part.device.id == device and part[0] == device
            assert part.sum() == 100_003 * (50_001 + device)
            parts.append(part)
    with cupy.cuda.Device(3):
        assert sum(cupy.array(part) for part in parts)[7] == 4 * 7 + 6
        try:
            cupy.empty(9 << 30, cupy.uint8)
        except cupy.cuda.memory.OutOfMemoryError:
            return
    raise AssertionError("a device gave more than its share")


def jax():
    """In one process, or under torchrun in one for each device."""
    import jax
    import numpy as np
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    if "RANK" in os.environ:
        rank, port = int(os.environ["RANK"]), int(os.environ["MASTER_PORT"]) + 1
        address = f"127.0.0.1:{port}"
        jax.distributed.initialize(address, DEVICES, rank, [rank], coordinator_bind_address=address)
    assert jax.device_count() == DEVICES
    mesh = Mesh(jax.devices(), "rows")
    whole = np.arange(DEVICES * 301 * 7, dtype=np.int32).reshape(-1, 7)
    sharded = jax.make_array_from_callback(
        whole.shape, NamedSharding(mesh, PartitionSpec("rows")), whole.__getitem__
    )
    sums = jax.jit(lambda x: x.sum(0), out_shardings=NamedSharding(mesh, PartitionSpec()))(sharded)
    np.testing.assert_array_equal(sums.addressable_data(0), whole.sum(0))


def expect_one_step_of_descent(train):
    """`train` takes one step at a rate of 0.1, with a quarter of the rows on each rank."""
    import torch

    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(64, 8, bias=False), torch.randn(8 * DEVICES, 64)
    (gradient,) = torch.autograd.grad(linear(rows).square().mean(), linear.weight)
    expected = linear.weight.detach() - 0.1 * gradient
    train(linear, rows)
    assert torch.cuda.current_device() == int(os.environ["LOCAL_RANK"])
    torch.testing.assert_close(linear.weight.detach().cpu(), expected)


def lightning():
    import lightning
    import torch

    class Model(lightning.LightningModule):
        def training_step(self, rows):
            return self.linear(rows).square().mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    def train(linear, rows):
        model = Model()
        model.linear = linear
        trainer = lightning.Trainer(devices=DEVICES, strategy="ddp", max_steps=1, barebones=True)
        trainer.fit(model, torch.utils.data.DataLoader(rows, 8))

    expect_one_step_of_descent(train)


def transformers():
    import torch
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Module):
        def forward(self, x):
            return {"loss": self.linear(x).square().mean()}

    def train(linear, rows):
        model = Model()
        model.linear = linear
        with tempfile.TemporaryDirectory() as folder:
            arguments = TrainingArguments(
                folder, max_steps=1, optim="sgd", learning_rate=0.1, max_grad_norm=0,
                save_strategy="no", report_to="none",
            )  # fmt: skip
            Trainer(model, arguments, train_dataset=[{"x": row} for row in rows]).train()

    expect_one_step_of_descent(train)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    os.write(1, f"passed {sys.argv[1]}\n".encode())
