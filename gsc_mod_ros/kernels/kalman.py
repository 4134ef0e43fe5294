# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""Constant-velocity Kalman filters for many objects at once, updated in place.

A state has k positions, at most 8, followed by their k rates. `means` has shape (n, 2k) and `covariances` (n, 2k, 2k).
"""

import cython
import numpy as np


@cython.locals(
    means='double[:, :]',
    covariances='double[:, :, :]',
    elapsed_s='double',
    count='Py_ssize_t',
    process_noise='const double[:, :]',
    expansion_rates='const double[:]',
)
def predict_states(
    means: np.ndarray,
    covariances: np.ndarray,
    process_noise: np.ndarray,
    expansion_rates: np.ndarray,
    elapsed_s: float,
    count: int,
) -> None:
    """Advance the first `count` states by `elapsed_s`.

    Args:
        process_noise: Variance that each component gains per second, shape (n, 2k).
        expansion_rates: Inverse time to collision in 1/s, shape (n,). Uniform motion in space, seen in perspective,
            speeds up with the square of the object's scale. Zero gives plain constant velocity.
    """
    size = means.shape[1]
    half = size // 2
    for index in range(count):
        scale = 1.0 / max(1.0 - expansion_rates[index] * elapsed_s, 0.5)
        step_s, rate_gain = elapsed_s * scale, scale * scale
        for row in range(half):
            means[index, row] += step_s * means[index, half + row]
            means[index, half + row] *= rate_gain
            for column in range(size):
                covariances[index, row, column] += step_s * covariances[index, half + row, column]
                covariances[index, half + row, column] *= rate_gain
        for row in range(size):
            for column in range(half):
                covariances[index, row, column] += step_s * covariances[index, row, half + column]
                covariances[index, row, half + column] *= rate_gain
            covariances[index, row, row] += process_noise[index, row] * elapsed_s


@cython.locals(
    means='double[:, :]',
    covariances='double[:, :, :]',
    observation_matrix='const double[:, :]',
    measurements='const double[:, :]',
    variances='const double[:, :]',
    max_sigmas='double',
    count='Py_ssize_t',
    innovation='double',
    innovation_variance='double',
)
def update_states(
    means: np.ndarray,
    covariances: np.ndarray,
    measurements: np.ndarray,
    variances: np.ndarray,
    observation_matrix: np.ndarray,
    max_sigmas: float,
    count: int,
) -> None:
    """Correct each of the first `count` states with m independent scalar measurements.

    Args:
        observation_matrix: Maps a state to its measurements, shape (m, 2k).
        measurements: Shape (n, m). NaN marks a quantity that was not measured.
        variances: Of the measurements, shape (n, m).
        max_sigmas: An innovation changes the rates as if it were at most this many standard deviations (Huber's
            rule), so that a jump in position is not taken for speed.
    """
    cross = cython.declare(cython.double[16])
    size = means.shape[1]
    for index in range(count):
        for quantity in range(observation_matrix.shape[0]):
            innovation = measurements[index, quantity]
            if innovation != innovation:
                continue
            innovation_variance = variances[index, quantity]
            for row in range(size):
                cross[row] = 0.0
                for column in range(size):
                    cross[row] += covariances[index, row, column] * observation_matrix[quantity, column]
                innovation -= observation_matrix[quantity, row] * means[index, row]
                innovation_variance += observation_matrix[quantity, row] * cross[row]
            limit = max_sigmas * cython.cast('double', abs(innovation_variance) ** 0.5)
            clipped_innovation = min(max(innovation, -limit), limit)
            for row in range(size):
                gain = cross[row] / innovation_variance
                means[index, row] += gain * (innovation if 2 * row < size else clipped_innovation)
                for column in range(size):
                    covariances[index, row, column] -= gain * cross[column]
