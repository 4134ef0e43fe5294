# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""Boxes on the grid of 4×4 cells. A box is a sequence that starts with its left, top, right and bottom edges in px."""

from typing import Any

import cython
import numpy as np


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.Py_ssize_t)
@cython.locals(edge='double', count='Py_ssize_t')
def _clip_index(edge: float, count: int) -> int:
    return cython.cast(cython.Py_ssize_t, min(max(edge / 4, 0.0), count))


@cython.locals(view='unsigned char[:, ::1]', left='double', top='double', right='double', bottom='double')
@cython.locals(row='Py_ssize_t', column='Py_ssize_t')
def mark_cells(boxes: Any, shape: tuple) -> np.ndarray:
    """Return a uint8 mask of `shape` that is 255 in the cells that any of `boxes` touches."""
    mask = np.zeros(shape, np.uint8)
    view = mask
    for box in boxes:
        left, top, right, bottom = box[:4]
        for row in range(_clip_index(top, view.shape[0]), _clip_index(bottom + 3.99, view.shape[0])):
            for column in range(_clip_index(left, view.shape[1]), _clip_index(right + 3.99, view.shape[1])):
                view[row, column] = 255
    return mask


@cython.locals(grid='float[:, ::1]', left='double', top='double', right='double', bottom='double')
@cython.locals(margin='double', step='float', limit='float', row='Py_ssize_t', column='Py_ssize_t')
def raise_cells(grid: np.ndarray, box: Any, margin: float, step: float, limit: float) -> None:
    """Add `step` to the cells of `grid` within `margin` px of `box`, as far as they stay below `limit`."""
    left, top, right, bottom = box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin
    for row in range(_clip_index(top, grid.shape[0]), _clip_index(bottom + 3.99, grid.shape[0])):
        for column in range(_clip_index(left, grid.shape[1]), _clip_index(right + 3.99, grid.shape[1])):
            grid[row, column] = max(grid[row, column], min(grid[row, column] + step, limit))


@cython.locals(grid='float[:, ::1]', factor='float', value='float', min_value='float', column='Py_ssize_t')
def decay_cells(grid: np.ndarray, factor: float) -> None:
    """Multiply `grid` by `factor`. Negligible values become 0, since arithmetic on subnormal ones is slow."""
    min_value = 1e-6
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            value = factor * grid[row, column]
            grid[row, column] = value if value > min_value else 0
