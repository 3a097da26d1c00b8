"""usage: sundog run -n 4 python3 arrays.py numpy|cupy|torch

sundog.Halo from an installed wheel, on one library's arrays.
"""

import importlib
import math
import sys
import time
import unittest

import numpy as np
import sundog

KIND = sys.argv.pop(1)
library = importlib.import_module(KIND)
DEVICE = "cpu" if KIND == "numpy" else "cuda"


def on_device(array):
    return library.tensor(array, device="cuda") if KIND == "torch" else library.array(array)


def on_host(array):
    return np.array(array.tolist())


class Halo(unittest.TestCase):
    def check_exchange(self, exchange):
        widths = [(2, 1), (0, 3)]
        plan = {"pes": [[4, 9], 0], "itemsize": 4, "fields": 2, "device": DEVICE}
        halo = sundog.Halo((13, 7), widths, periodic=True, corners=True, **plan)
        grids = [np.arange(91, dtype=kind).reshape(13, 7) + 5 for kind in (np.int32, np.float32)]
        fields = [on_device(np.zeros(halo.shape, grid.dtype)) for grid in grids]
        for field, grid in zip(fields, grids):
            field[halo.interior] = on_device(grid[halo.block])
        if halo.rank == 2:
            time.sleep(0.05)
        exchange(halo, fields)
        around = tuple(slice(s.start, s.stop + sum(w)) for s, w in zip(halo.block, widths))
        for field, grid in zip(fields, grids):
            np.testing.assert_array_equal(on_host(field), np.pad(grid, widths, "wrap")[around])
        halo.close()

    def test_exchange(self):
        self.check_exchange(lambda halo, fields: halo.exchange(*fields))

    def test_begin_and_end(self):
        self.check_exchange(lambda halo, fields: (halo.begin(*fields), halo.end()))

    @unittest.skipIf(DEVICE == "cpu", "it needs a GPU")
    def test_stream(self):
        stream = library.cuda.Stream()
        handle = stream.cuda_stream if KIND == "torch" else stream.ptr
        self.check_exchange(
            lambda halo, fields: (halo.exchange(*fields, stream=handle), stream.synchronize())
        )

    def test_team(self):
        halo = sundog.Halo([10], device=DEVICE)
        self.assertEqual((halo.size, halo.sum(halo.rank), halo.max(-halo.rank)), (4, 6, 0))
        self.assertTrue(math.isnan(halo.max(math.nan if halo.rank == 2 else 1)))
        self.assertEqual(halo.neighbour(1), halo.rank + 1 if halo.rank < 3 else None)
        self.assertEqual(halo.block, (np.s_[0:3, 3:6, 6:8, 8:10][halo.rank],))

    def test_mistakes(self):
        halo = sundog.Halo((8, 8), device=DEVICE)
        field = on_device(np.zeros(halo.shape))
        mistakes = {
            r"a block has 2 of the 8 cells, and needs 3": lambda: sundog.Halo([8], 3),
            r"3 x 0 PEs does not fit the team's 4": lambda: sundog.Halo((8, 8), pes=(3, 0)),
            r"PE 0 .* 8 cells, and PE 1 .* 9 cells": lambda: sundog.Halo([8 + halo.rank]),
            r"pass 1, 2 or 3": lambda: sundog.Halo([8] * 4),
            r"one for each of 2 axes": lambda: sundog.Halo((8, 8), (1, 1, 1)),
            rf"PE {halo.rank}: .* shape \[4, 6\], .* \[6, 6\]": lambda: halo.exchange(field[:4]),
            r"strides \[1, 6\]": lambda: halo.exchange(field.T),
            r"itemsize=4": lambda: halo.exchange(on_device(np.zeros(halo.shape, np.float32))),
            r"for 1 fields, and got 2": lambda: halo.exchange(field, field),
            r"no array": lambda: halo.exchange([1.0]),
            r"can be written": lambda: halo.exchange(np.broadcast_to(0.0, halo.shape)),
            r"no exchange of this plan has begun": halo.end,
            r"past the ghost cells": lambda: halo.shifted(0, -2),
        }
        if DEVICE == "cuda":
            mistakes['device="cpu"'] = lambda: halo.exchange(np.zeros(halo.shape))
            mistakes['device="cuda"'] = lambda: sundog.Halo((8, 8)).exchange(field)
        for message, mistake in mistakes.items():
            with self.subTest(message):
                self.assertRaisesRegex(sundog.HaloError, message, mistake)
        halo.exchange(field)
        halo.close()
        self.assertRaisesRegex(sundog.HaloError, "destroyed", halo.exchange, field)


unittest.main()
