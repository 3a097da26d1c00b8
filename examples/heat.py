"""Heat spreads from a ball through a cube whose faces wrap around. Each PE has a block of the cube.

sundog run -n 8 python3 heat.py [picture.png]
"""

import sys

import numpy as np
import sundog
from numpy.typing import NDArray

CELLS, STEPS = 61, 60
SIDES = [(-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)]
Field = NDArray[np.float64]


def at_first() -> Field:
    z, y, x = np.indices((CELLS,) * 3)
    return np.where((z - 30) ** 2 + (y - 22) ** 2 + (x - 8) ** 2 < 14**2, 1.0, 0.0)


def solve(halo: sundog.Halo) -> Field:
    u = np.zeros(halo.shape)
    u[halo.interior] = at_first()[halo.block]
    for step in range(1, STEPS + 1):
        halo.exchange(u)
        change = sum(u[halo.shifted(*side)] for side in SIDES) / 8 - 0.75 * u[halo.interior]
        u[halo.interior] += change
        if step % 20 == 0:
            residual, heat = halo.max(np.abs(change).max()), halo.sum(u[halo.interior].sum())
            if halo.rank == 0:
                print(f"step {step}: the largest change is {residual:.5f}, and the heat {heat:.1f}")
    return u[halo.interior]


def solve_serially() -> Field:
    u = at_first()
    for _ in range(STEPS):
        u += sum(np.roll(u, side, axis=(0, 1, 2)) for side in SIDES) / 8 - 0.75 * u
    return u


def save_middle(halo: sundog.Halo, own: Field, path: str) -> None:
    cube = np.zeros((CELLS,) * 3)
    cube[halo.block] = own
    plane = np.array([[halo.sum(cell) for cell in row] for row in cube[CELLS // 2]])
    if halo.rank == 0:
        from matplotlib import image

        image.imsave(path, np.kron(plane, np.ones((8, 8))), cmap="inferno")


def main() -> None:
    halo = sundog.Halo((CELLS,) * 3, width=1, periodic=True)
    own = solve(halo)
    is_right = halo.max(np.abs(own - solve_serially()[halo.block]).max()) < 1e-12
    if halo.rank == 0:
        print("matches a serial run" if is_right else "DIFFERS from a serial run")
    if len(sys.argv) > 1:
        save_middle(halo, own, sys.argv[1])
    sys.exit(0 if is_right else 1)


if __name__ == "__main__":
    main()
