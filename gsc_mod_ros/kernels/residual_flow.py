# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""The per-cell arithmetic of `motion/residual_flow.py`. Grids are float32, and start with the axes (rows, columns)."""

from typing import Any

import cython
import numpy as np

# The average may exceed the current speed by this factor, so it leaves no trail.
_MAX_AVERAGE_FACTOR = cython.declare(cython.float, 1.3)
_SLACK_PX = cython.declare(cython.float, 0.2)  # Compressed video shows slow motion in steps, with none in between.
_NEGLIGIBLE_PX_S = cython.declare(cython.float, 0.05)  # A smaller average becomes 0, which costs no time.


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(vector='float*', grid='const float*', rows='int', columns='int', x='float', y='float')
@cython.locals(left='int', top='int', right='int', bottom='int', axis='int', upper='float', lower='float')
def _interpolate_vector(vector: Any, grid: Any, rows: int, columns: int, x: float, y: float) -> None:
    """Set `vector` to the bilinear interpolation of a `grid` of vectors at column `x` and row `y`, clamped to it."""
    x, y = min(max(0, x), columns - 1), min(max(0, y), rows - 1)
    left, top = cython.cast(cython.int, x), cython.cast(cython.int, y)
    right, bottom = min(left + 1, columns - 1), min(top + 1, rows - 1)
    x, y = x - left, y - top
    for axis in range(2):
        upper = (1 - x) * grid[2 * (top * columns + left) + axis] + x * grid[2 * (top * columns + right) + axis]
        lower = (1 - x) * grid[2 * (bottom * columns + left) + axis] + x * grid[2 * (bottom * columns + right) + axis]
        vector[axis] = (1 - y) * upper + y * lower


@cython.locals(previous='const float[:, :, ::1]', origins='const float[:, :, ::1]', offsets='const float[:, :, ::1]')
@cython.locals(weights='const float[:, ::1]', rate='float', elapsed_s='float', frequency='float')
@cython.locals(speed_view='float[:, ::1]', velocity_view='float[:, :, ::1]')
@cython.locals(view='float[:, :, ::1]', x='float', y='float', dx='float', dy='float', speed='float', limit='float')
def advance_average(
    previous: np.ndarray, origins: np.ndarray, offsets: np.ndarray, weights: np.ndarray, rate: float, elapsed_s: float
) -> tuple:
    """Return each cell's velocity in px/s, the exponential average of that along its trajectory, and its length.

    Args:
        previous: The average of the last step, shape (rows, columns, 2).
        origins: The column and row that each cell's background had in the last step.
        offsets: The new samples, in px to the last step. Each is multiplied by its element of `weights`.
        rate: The weight of a new sample in the average.
    """
    old = cython.declare(cython.float[2])
    rows, columns, frequency = previous.shape[0], previous.shape[1], 1 / elapsed_s
    average, speeds = np.zeros((rows, columns, 2), np.float32), np.zeros((rows, columns), np.float32)
    velocity = np.zeros((rows, columns, 2), np.float32)
    view, speed_view, velocity_view = average, speeds, velocity
    for row in range(rows):
        for column in range(columns):
            dx, dy = offsets[row, column, 0], offsets[row, column, 1]
            if dx == 0 and dy == 0 and previous[row, column, 0] == 0:
                continue
            velocity_view[row, column, 0], velocity_view[row, column, 1] = -frequency * dx, -frequency * dy
            x, y = origins[row, column, 0] + dx / 4, origins[row, column, 1] + dy / 4
            _interpolate_vector(old, cython.address(previous[0, 0, 0]), rows, columns, x, y)
            x = (1 - rate) * old[0] - rate * frequency * weights[row, column] * dx
            y = (1 - rate) * old[1] - rate * frequency * weights[row, column] * dy
            speed, limit = abs(x * x + y * y) ** 0.5, _MAX_AVERAGE_FACTOR * frequency * abs(dx * dx + dy * dy) ** 0.5
            if speed > _NEGLIGIBLE_PX_S:
                factor = limit / speed if speed > limit + _SLACK_PX * frequency else 1.0
                view[row, column, 0], view[row, column, 1] = factor * x, factor * y
                speed_view[row, column] = factor * speed
    return velocity, average, speeds


@cython.locals(speeds='const float[:, ::1]', peak_fraction='float', floor='float', view='float[:, ::1]', peak='float')
@cython.locals(peaks='float[::1]', row='Py_ssize_t', column='Py_ssize_t', offset='Py_ssize_t')
def compute_significance(speeds: np.ndarray, peak_fraction: float, floor: float) -> np.ndarray:
    """Return `speeds` divided by the larger of `floor` and `peak_fraction` of their maximum in 9×9 cells."""
    rows, columns = speeds.shape[0], speeds.shape[1]
    significance = np.empty((rows, columns), np.float32)
    view, peaks = significance, np.zeros(columns + 8, np.float32)
    for row in range(rows):
        for column in range(columns):
            peak = 0
            for offset in range(-4, 5):
                peak = max(peak, speeds[min(max(row + offset, 0), rows - 1), column])
            peaks[column + 4] = peak
        for column in range(columns):
            peak = 0
            for offset in range(9):
                peak = max(peak, peaks[column + offset])
            view[row, column] = speeds[row, column] / max(peak_fraction * peak, floor)
    return significance
