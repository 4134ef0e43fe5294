# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""A bilinear warp that treats each 8×4 block as a translation. It takes a fifth of the time of `warpPerspective`."""

import cython
import numpy as np


@cython.locals(source='const unsigned char[:, ::1]', origins='const float[:, :, ::1]', image='unsigned char[:, ::1]')
@cython.locals(x='float', y='float', left='int', top='int', right_weight='int', lower_weight='int', column='Py_ssize_t')
@cython.locals(a='unsigned short', b='unsigned short', c='unsigned short', d='unsigned short', total='unsigned short')
@cython.locals(upper='const unsigned char*', output='unsigned char*', dx='Py_ssize_t', dy='Py_ssize_t')
def warp_image(source: np.ndarray, origins: np.ndarray, image: np.ndarray) -> None:
    """Overwrite the blocks of `image` that lie inside `source`, given the column and row of each cell's origin."""
    pixels = cython.declare(cython.uchar[8])
    height, width = source.shape[0], source.shape[1]
    for row in range(origins.shape[0]):
        for block in range((origins.shape[1] + 1) // 2):
            column = min(2 * block, origins.shape[1] - 2)
            x = 2 * (origins[row, column, 0] + origins[row, column + 1, 0] - 1)
            y = 2 * (origins[row, column, 1] + origins[row, column + 1, 1])
            if not (0 <= x < width - 8 and 0 <= y < height - 4):
                continue
            left, top = cython.cast(cython.int, x), cython.cast(cython.int, y)
            right_weight = cython.cast(cython.int, 256 * (x - left))
            lower_weight = cython.cast(cython.int, 256 * (y - top))
            d = (right_weight * lower_weight) >> 8  # The four weights add up to 256.
            a, b, c = 256 - right_weight - lower_weight + d, right_weight - d, lower_weight - d
            for dy in range(4):
                upper, output = cython.address(source[top + dy, left]), cython.address(image[4 * row + dy, 4 * column])
                for dx in range(8):
                    total = a * upper[dx] + b * upper[dx + 1] + c * upper[width + dx] + d * upper[width + dx + 1] + 128
                    pixels[dx] = total >> 8
                for dx in range(8):
                    output[dx] = pixels[dx]
