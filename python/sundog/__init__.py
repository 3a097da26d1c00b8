"""Sundog's halo exchange. Its command, libraries and headers lie in bin/, lib/ and share/ here."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .halo import Halo, HaloError

__all__ = ["Halo", "HaloError"]


# The command imports this package too, and has no use for the extension.
def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'sundog' has no attribute {name!r}")
    from . import halo

    return getattr(halo, name)
