"""Coarse-to-fine optical flow on a grid of cells, computed only where it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from gsc_mod_ros.geometry.homography import invert_homography, transform_points
from gsc_mod_ros.kernels import pyramid
from gsc_mod_ros.kernels.patch_search import search_shifts

CELL_PX = 4

_BORDER_PX = 8
_LEVEL_COUNT = 4
_SEARCH_RADIUS_PX = 3  # At the coarsest level, so 24 px in the image.
_PIXELS_FROM_CELLS = np.array([[CELL_PX, 0, (CELL_PX - 1) / 2], [0, CELL_PX, (CELL_PX - 1) / 2], [0, 0, 1]])
_CELLS_FROM_PIXELS = invert_homography(_PIXELS_FROM_CELLS)


Pyramid = list[np.ndarray]
"""A grey image at four scales, in the layout of `kernels/pyramid.py`."""

ShiftFunction = Callable[[Pyramid, Pyramid, np.ndarray, np.ndarray], np.ndarray]


def build_pyramid(image: np.ndarray) -> Pyramid:
    """Return the pyramid of a grey uint8 `image`, whose sides are multiples of `CELL_PX`."""
    return pyramid.build_pyramid(image, _LEVEL_COUNT)


@lru_cache(4)
def make_cell_centres(shape: tuple[int, int]) -> np.ndarray:
    """Return the x and y of each cell's centre in px, as float32 of shape (rows, columns, 2)."""
    rows, columns = np.indices(shape, np.float32) * CELL_PX + (CELL_PX - 1) / 2
    centres = np.dstack([columns, rows])
    centres.flags.writeable = False
    return centres


@lru_cache(4)
def _make_cell_indices(shape: tuple[int, int]) -> np.ndarray:
    return (make_cell_centres(shape) - (CELL_PX - 1) / 2) / CELL_PX


def find_cell_origins(homography: np.ndarray | None, shape: tuple[int, int]) -> np.ndarray:
    """Return the column and row from which each cell has come under `homography`, which is None for no motion."""
    return _make_cell_indices(shape) if homography is None else _transform_cells(homography.tobytes(), shape)


@lru_cache(1)  # Several stages follow the camera in each step.
def _transform_cells(homography: bytes, shape: tuple[int, int]) -> np.ndarray:
    inverse = invert_homography(np.frombuffer(homography).reshape(3, 3))
    return transform_points(_CELLS_FROM_PIXELS @ inverse @ _PIXELS_FROM_CELLS, _make_cell_indices(shape))


def warp_cells(values: np.ndarray, origins: np.ndarray, fill: float | None = None) -> np.ndarray:
    """Interpolate a cell grid of `values` at `origins`. Outside it lies `fill` or, by default, the nearest value."""
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    return cv2.remap(values, origins, None, cv2.INTER_LINEAR, borderMode=border, borderValue=fill or 0)  # type: ignore[call-overload]


def search_patches(current: Pyramid, previous: Pyramid, active: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """Return the whole-pixel offset from each cell to its match in `previous`, int16 of shape (rows, columns, 2).

    Args:
        active: Nonzero in the cells to search, uint8 of shape (rows, columns).
        hints: An expected offset for each cell in px, float32.
    """
    return search_shifts(current, previous, active, hints, _SEARCH_RADIUS_PX)


def search_dis(current: Pyramid, previous: Pyramid, active: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """Return the same as `search_patches`, by OpenCV's dense inverse search."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setFinestScale(1)
    dense = solver.calc(current[0][..., 0].copy(), previous[0][..., 0].copy(), None)  # type: ignore[call-overload]
    start = _BORDER_PX + CELL_PX // 2
    centres, offsets = make_cell_centres(active.shape), dense[start:-_BORDER_PX:CELL_PX, start:-_BORDER_PX:CELL_PX]
    matches = (centres + offsets).clip(0, np.multiply(active.shape[::-1], CELL_PX) - 1)
    return np.ascontiguousarray(np.rint(matches - centres), np.int16)
