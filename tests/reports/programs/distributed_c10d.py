"""usage: distributed_c10d.py HOME stream|backward|host

Two ranks, of which only one makes a call. It is made as PyTorch's file of this name would make it.
"""

import ctypes
import sys
import threading
import time
import types

data = ctypes.create_string_buffer(12)
if sys.argv[2] != "host":
    cuda = ctypes.CDLL(sys.argv[1] + "/lib/libsundog_cpu_cuda.so", ctypes.RTLD_GLOBAL)
    data = ctypes.c_void_p()
    assert cuda.cudaMalloc(ctypes.byref(data), 12) == 0
nccl = ctypes.CDLL(sys.argv[1] + "/lib/libnccl.so.2")
comms = (ctypes.c_void_p * 2)()
assert nccl.ncclCommInitAll(comms, 2, None) == 0


def all_reduce(group):
    assert nccl.ncclAllReduce(data, data, 3, 7, 0, ctypes.c_void_p(comms[0]), None) == 0


def backward():
    set_name = 15
    ctypes.CDLL(None).prctl(set_name, b"pt_autograd_0")
    time.sleep(0.3)
    all_reduce(None)


if sys.argv[2] == "backward":
    (thread := threading.Thread(target=backward)).start()
    thread.join()
else:
    all_reduce(types.SimpleNamespace(group_desc="data_parallel"))
time.sleep(30)
