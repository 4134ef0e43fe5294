# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""Sub-pixel optical flow: one Lucas-Kanade step from the shifts that `patch_search.py` finds.

`current` and `previous` are the finest levels of two pyramids, `active` is nonzero in the cells to measure, and
`shifts` is int16 of shape (rows, columns, 2).
"""

from typing import Any

import cython
import numpy as np

_ERROR_WEIGHT = cython.declare(cython.float, 1.3)
_SMALL_PX = cython.declare(cython.float, 0.5)  # A smaller offset changes the error too little to be judged by it.
_MIN_APERTURE = cython.declare(cython.float, 0.7)  # The trace is 2 at a corner, 1 on an edge and 0 on plain ground.

# The step in px, the structure tensor, and the mean squared error after the step and with no shift at all.
_Step = cython.struct(
    x=cython.float,
    y=cython.float,
    xx=cython.float,
    xy=cython.float,
    yy=cython.float,
    error=cython.float,
    still_error=cython.float,
)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(sums='int*', patch='const unsigned char*', match='const unsigned char*', stride='Py_ssize_t')
@cython.locals(still='const unsigned char*', index='Py_ssize_t', block='Py_ssize_t', at='Py_ssize_t')
@cython.locals(x_sum='short', y_sum='short', error_sum='short', still_sum='short')
def _sum_moments(sums: Any, patch: Any, match: Any, still: Any, stride: int) -> None:
    """Sum the gradients of `patch`, the errors of `match` and `still`, and their products."""
    x = cython.declare(cython.short[64])
    y = cython.declare(cython.short[64])
    error = cython.declare(cython.short[64])
    still_error = cython.declare(cython.short[64])
    for block in range(4):
        for index in range(16):  # Five-point derivatives, 12 times the gradient. Three points overestimate shifts.
            at = 2 * block * stride + index
            x[16 * block + index] = 8 * (patch[at + 2] - patch[at - 2]) - patch[at + 4] + patch[at - 4]
            y[16 * block + index] = (
                8 * (patch[at + stride] - patch[at - stride]) - patch[at + 2 * stride] + patch[at - 2 * stride]
            )
            error[16 * block + index] = match[at] - patch[at]
            still_error[16 * block + index] = still[at] - patch[at]
    for index in range(4, 11):
        sums[index] = 0
    x_sum = y_sum = error_sum = still_sum = 0  # These fit in 16 bits, as a sum of derivatives telescopes.
    for index in range(64):
        x_sum += x[index]
        y_sum += y[index]
        error_sum += error[index]
        still_sum += still_error[index]
        sums[4] += x[index] * x[index]
        sums[5] += x[index] * y[index]
        sums[6] += y[index] * y[index]
        sums[7] += x[index] * error[index]
        sums[8] += y[index] * error[index]
        sums[9] += error[index] * error[index]
        sums[10] += still_error[index] * still_error[index]
    sums[0], sums[1], sums[2], sums[3] = x_sum, y_sum, error_sum, still_sum


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(_Step)
@cython.locals(current='const unsigned char[:, :, ::1]', previous='const unsigned char[:, :, ::1]', row='Py_ssize_t')
@cython.locals(shifts='const short[:, :, ::1]', column='Py_ssize_t')
def _solve_step(current: Any, previous: Any, shifts: Any, row: int, column: int) -> Any:
    """Return the step that best aligns a cell's patch with its shifted match, ignoring a change of mean brightness."""
    sums = cython.declare(cython.int[11])
    step = cython.declare(_Step)
    top, left = 4 * row + 6, 4 * column + 6
    _sum_moments(
        sums,
        cython.address(current[top, left, 0]),
        cython.address(previous[top + shifts[row, column, 1], left + shifts[row, column, 0], 0]),
        cython.address(previous[top, left, 0]),
        2 * current.shape[1],
    )
    mean_x, mean_y, mean_error = sums[0] * (1 / 768.0), sums[1] * (1 / 768.0), sums[2] / 64.0
    xx = step.xx = sums[4] * (1 / 9216.0) - mean_x * mean_x
    xy = step.xy = sums[5] * (1 / 9216.0) - mean_x * mean_y
    yy = step.yy = sums[6] * (1 / 9216.0) - mean_y * mean_y
    xe, ye = sums[7] * (1 / 768.0) - mean_x * mean_error, sums[8] * (1 / 768.0) - mean_y * mean_error
    variance = sums[9] / 64.0 - mean_error * mean_error
    damping = 0.02 + variance / 16  # Keeps the step short along an edge and on plain ground.
    inverse = 1 / ((xx + damping) * (yy + damping) - xy * xy)
    dx = step.x = min(max((xy * ye - (yy + damping) * xe) * inverse, -1.0), 1.0)
    dy = step.y = min(max((xy * xe - (xx + damping) * ye) * inverse, -1.0), 1.0)
    step.error = variance + dx * (2 * xe + dx * xx + 2 * dy * xy) + dy * (2 * ye + dy * yy)
    step.still_error = (sums[10] - sums[3] / 64.0 * sums[3]) / 64.0
    return step


@cython.locals(current='const unsigned char[:, :, ::1]', previous='const unsigned char[:, :, ::1]', step=_Step)
@cython.locals(active='const unsigned char[:, ::1]', shifts='const short[:, :, ::1]', x='float', y='float')
@cython.locals(offset_view='float[:, :, ::1]', weight_view='float[:, ::1]', length='float')
def refine_shifts(current: np.ndarray, previous: np.ndarray, active: np.ndarray, shifts: np.ndarray) -> tuple:
    """Return each cell's offset in px, shape (rows, columns, 2), and its weight from 0 to 1. Both are float32.

    Flow that spreads past an edge, or is spurious in a plain area, explains the image no better than none, and so has
    no weight.
    """
    offsets = np.zeros((active.shape[0], active.shape[1], 2), np.float32)
    weights = np.empty((active.shape[0], active.shape[1]), np.float32)
    offset_view, weight_view = offsets, weights
    for row in range(active.shape[0]):
        for column in range(active.shape[1]):
            weight_view[row, column] = 1
            if active[row, column]:
                step = _solve_step(current, previous, shifts, row, column)
                x = offset_view[row, column, 0] = shifts[row, column, 0] + step.x
                y = offset_view[row, column, 1] = shifts[row, column, 1] + step.y
                length = max(abs(x), abs(y))
                gain = 1 - _ERROR_WEIGHT * step.error / (step.still_error + 0.1)
                weight_view[row, column] = max(gain, 1 - length / _SMALL_PX, 0)
    return offsets, weights


@cython.locals(current='const unsigned char[:, :, ::1]', previous='const unsigned char[:, :, ::1]', step=_Step)
@cython.locals(active='const unsigned char[:, ::1]', shifts='const short[:, :, ::1]', view='float[:, ::1]')
@cython.locals(count='Py_ssize_t')
def sample_flow(current: np.ndarray, previous: np.ndarray, active: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Return the table of `motion/ego_motion.py` for the active cells that have an edge or a corner."""
    samples = np.empty((active.shape[0] * active.shape[1], 8), np.float32)
    view, count = samples, 0
    for row in range(active.shape[0]):
        for column in range(active.shape[1]):
            if active[row, column]:
                step = _solve_step(current, previous, shifts, row, column)
                view[count, 0], view[count, 1] = 4 * column + 1.5, 4 * row + 1.5
                view[count, 2], view[count, 3] = shifts[row, column, 0] + step.x, shifts[row, column, 1] + step.y
                # The aperture is S (S + floor)⁻¹ of the structure tensor S. It drops what has less gradient than that.
                floor = 0.15 + (step.xx + step.yy) / 16
                inverse = 1 / ((step.xx + floor) * (step.yy + floor) - step.xy * step.xy)
                view[count, 4] = (step.xx * (step.yy + floor) - step.xy * step.xy) * inverse
                view[count, 5] = view[count, 6] = step.xy * floor * inverse
                view[count, 7] = (step.yy * (step.xx + floor) - step.xy * step.xy) * inverse
                count += view[count, 4] + view[count, 7] > _MIN_APERTURE
    return samples[:count]
