# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The light in each 8×8 block of the image, relative to the background model that `background.py` describes."""

import cython
import numpy as np


@cython.locals(model='const short[:, :, ::1]', origins='const int[:, :, ::1]', image='const unsigned char[:, :, ::1]')
@cython.locals(view='float[:, ::1]', image_sum='int', model_sum='int', plane='Py_ssize_t', dx='Py_ssize_t')
def compute_brightness_ratios(model: np.ndarray, origins: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return the brightness of a sample of each block of the image, divided by that of the model."""
    ratios = np.empty(((origins.shape[0] + 1) // 2, 2 * origins.shape[1]), np.float32)
    view = ratios
    for row in range(view.shape[0]):
        for column in range(view.shape[1]):
            left, top = origins[2 * row, column // 2, 0] + 8 * (column % 2), origins[2 * row, column // 2, 1]
            image_sum = model_sum = 128 * 24  # Keeps the ratio of dark blocks near 1.
            for plane in range(3):
                for dx in range(2, 4):
                    image_sum += 128 * image[plane, 8 * row + 3, 8 * column + dx]
                    model_sum += model[plane, top + 3, left + dx]
            view[row, column] = cython.cast(cython.float, image_sum) / model_sum
    return ratios


@cython.locals(gains='float[:, ::1]', ratios='const float[:, ::1]', occupied='const unsigned char[:, ::1]')
@cython.locals(moving='const unsigned char[:, ::1]')
@cython.locals(exposure='float', growth='float', tolerance='float', prior='float', terms='float[:, :, ::1]')
@cython.locals(change='float', weight='float', total='float', dx='Py_ssize_t', dy='Py_ssize_t')
def update_gains(
    gains: np.ndarray,
    ratios: np.ndarray,
    occupied: np.ndarray,
    moving: np.ndarray,
    exposure: float,
    growth: float,
    tolerance: float,
    prior: float,
) -> None:
    """Replace the `gains` by a robust mean of the `ratios` of 3×3 blocks.

    Args:
        occupied, moving: The masks of the cells that may hold objects.
        exposure: The gain of a block without a usable ratio. It has the weight `prior`.
        growth: The factor by which `exposure` has changed since the last call.
        tolerance: A ratio that differs from the last gain by this fraction has no weight.
    """
    terms = np.zeros((2, gains.shape[0] + 2, gains.shape[1] + 2), np.float32)
    for row in range(gains.shape[0]):
        for column in range(gains.shape[1]):
            change = (ratios[row, column] / (growth * gains[row, column]) - 1) / tolerance
            weight = max(1 - change * change, 0) * ((occupied[2 * row, 2 * column] | moving[2 * row, 2 * column]) == 0)
            terms[0, row + 1, column + 1], terms[1, row + 1, column + 1] = weight, weight * ratios[row, column]
    for row in range(gains.shape[0]):
        for column in range(gains.shape[1]):
            weight, total = prior, prior * exposure
            for dy in range(3):
                for dx in range(3):
                    weight += terms[0, row + dy, column + dx]
                    total += terms[1, row + dy, column + dx]
            gains[row, column] = total / weight
