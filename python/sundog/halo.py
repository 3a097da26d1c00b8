"""A halo exchange on the arrays of NumPy, CuPy and PyTorch."""

import functools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, SupportsFloat

from . import _halo
from ._halo import HaloError

__all__ = ["Halo", "HaloError"]

DLPACK_CUDA = 2
DLPACK_DEFAULT_STREAM = 1


class Array(Protocol):
    def __dlpack__(self, *, stream: Any = None) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


@functools.cache
def _start() -> None:
    _halo.start(str(Path(__file__).parent / "lib/sundog/lib/libnvshmem_host.so.3"))


def _each(name: str, value: object, count: int, of: str = "axes") -> list[Any]:
    values = list(value) if isinstance(value, Iterable) else [value] * count
    if len(values) != count:
        raise HaloError(f"`{name}` is {value}; pass one value, or one for each of {count} {of}")
    return values


class Halo:
    """A grid of cells in one to three dimensions, with a block of it for each PE.

    Every PE of the team makes it with the same arguments. `width`, `periodic` and `pes` are one
    value, or one for each axis. An axis's width may be a pair, for below and above, and its `pes`
    a list of the blocks' cells, or 0 to have it chosen. `corners` also fills edges and corners.
    """

    def __init__(
        self,
        cells: Sequence[int],
        width: int | Sequence[int | Sequence[int]] = 1,
        *,
        periodic: bool | Sequence[bool] = False,
        corners: bool = False,
        pes: int | Sequence[int | Sequence[int]] = 0,
        itemsize: int = 8,
        fields: int = 1,
        device: Literal["cpu", "cuda"] = "cpu",
        team: int = 0,
    ) -> None:
        if device not in ("cpu", "cuda"):
            raise HaloError(f'`device` is {device!r}; pass "cpu", or "cuda" for the current GPU')
        dims = len(cells)
        widths = [_each("width", each, 2, "sides") for each in _each("width", width, dims)]
        axes = [
            _halo.Axis(size, sides, bool(wraps), 0, list(parts))
            if isinstance(parts, Iterable)
            else _halo.Axis(size, sides, bool(wraps), parts, [])
            for size, sides, wraps, parts in zip(
                cells, widths, _each("periodic", periodic, dims), _each("pes", pes, dims)
            )
        ]
        _start()
        self._plan = plan = _halo.Plan(team, axes, bool(corners), itemsize, fields, device == "cuda")

        #: The PEs along each axis, and this one's place among them.
        self.pes = tuple(plan.pes())
        self.coordinates = tuple(plan.coordinates())
        self.rank = plan.rank()
        self.size = math.prod(self.pes)
        #: The shape of this PE's fields, with their ghost cells.
        self.shape = tuple(plan.shape())
        #: This PE's cells, as an index into one of its fields, and into the whole grid.
        self.interior = tuple(slice(w[0], w[0] + n) for w, n in zip(widths, plan.cells()))
        self.block = tuple(slice(at, at + n) for at, n in zip(plan.first(), plan.cells()))

    def shifted(self, *offset: int) -> tuple[slice, ...]:
        """As `interior`, but moved by so many cells on each axis: one term of a stencil."""
        steps = _each("offset", offset, len(self.shape))
        moved = tuple(slice(s.start + by, s.stop + by) for s, by in zip(self.interior, steps))
        if any(s.start < 0 or s.stop > size for s, size in zip(moved, self.shape)):
            raise HaloError(f"the offset {offset} reaches past the ghost cells; widen the halo")
        return moved

    def neighbour(self, *offset: int) -> int | None:
        """The rank that lies so many blocks away on each axis, if there is one."""
        rank = self._plan.neighbour(offset)
        return rank if rank >= 0 else None

    def exchange(self, *fields: Array, stream: int | None = None) -> None:
        """Fills the fields' ghost cells. With a CUDA stream's handle, it only queues the work."""
        self._plan.begin(_ready(fields, stream), stream, also_ends=True)

    def begin(self, *fields: Array, stream: int | None = None) -> None:
        """Until `end`, leave the ghost cells alone, and do not change those that neighbours get."""
        self._plan.begin(_ready(fields, stream), stream, also_ends=False)

    def end(self, *, stream: int | None = None) -> None:
        self._plan.end(stream)

    def sum(self, value: SupportsFloat) -> float:
        """Over the team. Every PE gets the same bits."""
        return self._plan.sum(float(value))

    def max(self, value: SupportsFloat) -> float:
        """Over the team. It is NaN if any PE's value is."""
        return self._plan.max(float(value))

    def close(self) -> None:
        """Frees the plan before the process ends. Every PE of the team calls it."""
        self._plan.destroy()


def _ready(fields: Sequence[Array], stream: int | None) -> list[object]:
    """An array's library makes the exchange's stream wait for its own work on the array."""
    return [
        field.__dlpack__(stream=stream or DLPACK_DEFAULT_STREAM)
        if hasattr(field, "__dlpack_device__") and field.__dlpack_device__()[0] == DLPACK_CUDA
        else field
        for field in fields
    ]
