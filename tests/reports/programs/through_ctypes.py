"""usage: through_ctypes.py HOME CASE

What reports do behind a program's back must not disturb it.
"""

import contextlib
import ctypes
import os
import signal
import sys
import tempfile
import threading
import time

LIBRARIES = sys.argv[1] + "/lib/"


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


def raising_handler():
    cuda = ctypes.CDLL(LIBRARIES + "libsundog_cpu_cuda.so", ctypes.RTLD_GLOBAL)
    nccl = ctypes.CDLL(LIBRARIES + "libnccl.so.2")
    data, comm = ctypes.c_void_p(), ctypes.c_void_p()
    assert cuda.cudaMalloc(ctypes.byref(data), 12) == 0
    assert nccl.ncclCommInitAll(ctypes.byref(comm), 1, None) == 0
    alarms = []

    def on_alarm(*_):
        alarms.append(1)
        raise TimeoutError

    signal.signal(signal.SIGALRM, on_alarm)
    for count in range(200):
        with contextlib.suppress(TimeoutError):
            signal.setitimer(signal.ITIMER_REAL, 0.001)
            while len(alarms) == count:
                nccl.ncclAllReduce(data, data, 3, 7, 0, comm, None)
            sys.exit("an exception was lost")
    nccl.ncclCommDestroy(comm)


def held_loader():
    """On 2 PEs. A dlopen of a pipe keeps the loader's lock throughout a long wait."""
    shmem = ctypes.CDLL(LIBRARIES + "libsundog_shmem.so")
    barrier, dlopen = shmem.shmem_barrier_all, ctypes.CDLL(None).dlopen
    shmem.shmem_init()
    if shmem.shmem_my_pe() == 1:
        time.sleep(0.8)
        return barrier()
    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(folder + "/pipe")
        threading.Thread(target=dlopen, args=(f"{folder}/pipe".encode(), os.RTLD_NOW)).start()
        with open(folder + "/pipe", "w"):
            return barrier()


def two_deaths():
    """Rank 2 fails the world, and then rank 1 a communicator that was split from it."""
    nccl = ctypes.CDLL(LIBRARIES + "libnccl.so.2")
    unique_id, world, pair = UniqueId(), ctypes.c_void_p(), ctypes.c_void_p()
    assert nccl.ncclGetUniqueId(ctypes.byref(unique_id)) == 0
    rank = next((rank for rank in (1, 2) if os.fork() == 0), 0)
    assert nccl.ncclCommInitRank(ctypes.byref(world), 3, unique_id, rank) == 0
    assert nccl.ncclCommSplit(world, rank // 2, rank, ctypes.byref(pair), None) == 0
    error = ctypes.c_int()
    while rank == 1 and error.value == 0:
        time.sleep(0.05)
        nccl.ncclCommGetAsyncError(world, ctypes.byref(error))
    time.sleep(0.3)
    if rank != 0:
        os.kill(os.getpid(), signal.SIGKILL)
    data = ctypes.create_string_buffer(12)
    assert nccl.ncclAllReduce(data, data, 3, 7, 0, pair, None) != 0
    time.sleep(0.3)


globals()[sys.argv[2]]()
