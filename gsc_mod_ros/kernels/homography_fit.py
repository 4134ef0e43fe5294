# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""The homography fit of `motion/ego_motion.py`. `inverse` is the homography that maps points to their origins."""

from typing import Any

import cython
import numpy as np


@cython.locals(samples='const float[:, ::1]', inverse='const double[:, ::1]', view='float[::1]', x='double', y='double')
def measure_errors(samples: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Return each sample's distance in px from `inverse`."""
    errors = np.empty(samples.shape[0], np.float32)
    view = errors
    for row in range(samples.shape[0]):
        x, y = samples[row, 0], samples[row, 1]
        scale = 1 / (inverse[2, 0] * x + inverse[2, 1] * y + inverse[2, 2])
        dx = x + samples[row, 2] - scale * (inverse[0, 0] * x + inverse[0, 1] * y + inverse[0, 2])
        dy = y + samples[row, 3] - scale * (inverse[1, 0] * x + inverse[1, 1] * y + inverse[1, 2])
        x, y = samples[row, 4] * dx + samples[row, 5] * dy, samples[row, 6] * dx + samples[row, 7] * dy
        view[row] = abs(x * x + y * y) ** 0.5
    return errors


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(normal='double*', sample='const float*', weight='double', axis='int', row='int', column='int')
@cython.locals(x='double', y='double', along_x='double', along_y='double', factor='double')
def _add_equations(normal: Any, sample: Any, weight: float) -> None:
    """Add the two DLT equations of `sample`, projected by its aperture, to the upper triangle of the 9×9 `normal`."""
    equation = cython.declare(cython.double[9])
    x, y = sample[0], sample[1]
    for axis in range(2):
        along_x, along_y = sample[4 + 2 * axis], sample[5 + 2 * axis]
        equation[2], equation[5] = along_x, along_y
        equation[8] = -along_x * (x + sample[2]) - along_y * (y + sample[3])
        for row in range(0, 9, 3):
            equation[row], equation[row + 1] = equation[row + 2] * x, equation[row + 2] * y
        for row in range(8):
            factor = weight * equation[row]
            for column in range(row, 9):
                normal[9 * row + column] += factor * equation[column]


@cython.locals(samples='const float[:, ::1]', errors='const float[::1]', cutoff_px='double', inverse='double[:, ::1]')
@cython.locals(parameters='double*', weight='double', factor='double', row='int', column='int', pivot='int')
def fit_homography(samples: np.ndarray, errors: np.ndarray, cutoff_px: float, inverse: np.ndarray) -> None:
    """Overwrite `inverse` with the least-squares fit to `samples`, under Tukey's weights for their `errors` in px."""
    normal = cython.declare(cython.double[81])
    parameters = cython.address(inverse[0, 0])
    for row in range(81):
        normal[row] = 0
    for index in range(samples.shape[0]):
        weight = 1 - errors[index] * errors[index] / (cutoff_px * cutoff_px)
        if weight > 0:
            _add_equations(normal, cython.address(samples[index, 0]), weight * weight)
    for row in range(8):  # A parameter that the samples leave undetermined keeps its value.
        damping = 1e-6 * (normal[10 * row] + 1)
        normal[10 * row] += damping
        normal[9 * row + 8] -= damping * parameters[row]
    for pivot in range(8):  # Gaussian elimination. The matrix is positive definite, so it needs no pivoting.
        for row in range(pivot + 1, 8):
            factor = normal[9 * pivot + row] / normal[10 * pivot]
            for column in range(row, 9):
                normal[9 * row + column] -= factor * normal[9 * pivot + column]
    for row in range(7, -1, -1):
        parameters[row] = 0
        for column in range(row + 1, 9):
            parameters[row] -= normal[9 * row + column] * parameters[column] / normal[10 * row]
