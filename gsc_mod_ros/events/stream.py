"""The array type that holds events."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gsc_mod_ros.core.errors import InputError

MAX_SIDE_PX = 4096


@dataclass(eq=False, slots=True)
class Events:
    """A chunk of a stream, as four arrays of one length, which may be strided views.

    `t` is int64 microseconds, `x` and `y` are uint16, and `p` is bool, true for ON. A size of 0 means not known.
    The constructor trusts its arrays; `Events.of` converts and checks them.
    """

    t: np.ndarray
    x: np.ndarray
    y: np.ndarray
    p: np.ndarray
    width: int = 0
    height: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.width <= MAX_SIDE_PX and 0 <= self.height <= MAX_SIDE_PX):
            raise InputError(f'a sensor of {self.width}×{self.height} px exceeds the limit of {MAX_SIDE_PX} a side')

    @classmethod
    def of(cls, t: ArrayLike, x: ArrayLike, y: ArrayLike, p: ArrayLike, width: int = 0, height: int = 0) -> Events:
        """Convert arrays of any numeric type, with `t` in microseconds and `p` above 0 for ON."""
        t, x, y, p = (np.asarray(column) for column in (t, x, y, p))
        if t.ndim != 1 or not t.shape == x.shape == y.shape == p.shape:
            raise InputError(f't, x, y and p must be of one length, not {t.shape}, {x.shape}, {y.shape} and {p.shape}')
        return cls(
            t.astype(np.int64, copy=False),
            _convert_coordinates(x),
            _convert_coordinates(y),
            p > 0,
            int(width),
            int(height),
        )

    @classmethod
    def concatenate(cls, chunks: Sequence[Events]) -> Events:
        """Return the chunks end to end, with the size of the last."""
        if len(chunks) <= 1:
            return chunks[0] if chunks else cls.of([], [], [], [])
        t, x, y, p = (np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in 'txyp')
        return cls(t, x, y, p, chunks[-1].width, chunks[-1].height)

    def copy(self) -> Events:
        return Events(self.t.copy(), self.x.copy(), self.y.copy(), self.p.copy(), self.width, self.height)

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, index: slice | np.ndarray) -> Events:
        return Events(self.t[index], self.x[index], self.y[index], self.p[index], self.width, self.height)


def _convert_coordinates(values: np.ndarray) -> np.ndarray:
    """Return uint16. A value that does not fit is put outside every sensor, so it is dropped and not wrapped."""
    if values.dtype == np.uint16:
        return values
    return np.where((values >= 0) & (values < 0xFFFF), values, np.uint16(0xFFFF)).astype(np.uint16)
