# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The image pyramid that `patch_flow.py` reads.

A level is uint8 of shape (height + 16, width + 16, 2). It has a replicated border of 8 px, and holds each pixel next to
the one below it. Any 8×2 block is therefore 16 contiguous bytes, which is one vector register.
"""

import cython
import numpy as np


@cython.locals(image='const unsigned char[:, ::1]', view='unsigned char[:, :, ::1]', output='unsigned char*')
@cython.locals(upper='const unsigned char*', lower='const unsigned char*', x='Py_ssize_t', y='Py_ssize_t')
def _make_level(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[0], image.shape[1]
    level = np.empty((height + 16, width + 16, 2), np.uint8)
    view = level
    for y in range(height + 16):
        upper = cython.address(image[min(max(y - 8, 0), height - 1), 0])
        lower = cython.address(image[min(max(y - 7, 0), height - 1), 0])
        output = cython.address(view[y, 0, 0])
        for x in range(width):
            output[2 * x + 16], output[2 * x + 17] = upper[x], lower[x]
        for x in range(8):
            output[2 * x], output[2 * x + 1] = upper[0], lower[0]
            output[2 * (width + x) + 16], output[2 * (width + x) + 17] = upper[width - 1], lower[width - 1]
    return level


@cython.locals(level='const unsigned char[:, :, ::1]', view='unsigned char[:, ::1]', output='unsigned char*')
@cython.locals(block='const unsigned char*', x='Py_ssize_t', y='Py_ssize_t', width='Py_ssize_t')
def _halve_level(level: np.ndarray) -> np.ndarray:
    """Return the image of the means of the 2×2 blocks of `level`."""
    width = level.shape[1] // 2 - 8
    image = np.empty((level.shape[0] // 2 - 8, width), np.uint8)
    view = image
    for y in range(view.shape[0]):
        block, output = cython.address(level[2 * y + 8, 8, 0]), cython.address(view[y, 0])
        for x in range(width):
            output[x] = (block[4 * x] + block[4 * x + 1] + block[4 * x + 2] + block[4 * x + 3] + 2) >> 2
    return image


def build_pyramid(image: np.ndarray, level_count: int) -> list:
    """Return the levels of a grey uint8 `image`, finest first."""
    levels = [_make_level(image)]
    for _ in range(level_count - 1):
        levels.append(_make_level(_halve_level(levels[len(levels) - 1])))
    return levels
