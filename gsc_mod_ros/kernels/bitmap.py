# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""Binary images as uint64 of shape (height + 2, words + 1), in which bit `x % 64` of `[y + 1, x // 64]` is a pixel.

The first and last row, the last word of each row, and the bits beyond the image's width are 0.
"""

from typing import Any

import cython
import numpy as np


@cython.locals(mask='const unsigned char[:, ::1]', view='unsigned long long[:, ::1]', output='unsigned char*')
@cython.locals(groups='const unsigned long long*', high_bits='unsigned long long', factor='unsigned long long')
@cython.locals(group='Py_ssize_t', group_count='Py_ssize_t')
def pack_mask(mask: np.ndarray) -> np.ndarray:
    """Return the bitmap of the pixels of at least 128 in `mask`, whose width is a multiple of 8."""
    bitmap = np.zeros((mask.shape[0] + 2, (mask.shape[1] + 63) // 64 + 1), np.uint64)
    view, group_count = bitmap, mask.shape[1] // 8
    high_bits, factor = 0x8080808080808080, 0x0002040810204081  # The product gathers 8 high bits in its last byte.
    for y in range(mask.shape[0]):
        groups = cython.cast(cython.p_ulonglong, cython.address(mask[y, 0]))
        output = cython.cast(cython.p_uchar, cython.address(view[y + 1, 0]))
        for group in range(group_count):
            output[group] = (groups[group] & high_bits) * factor >> 56
    return bitmap


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(words='unsigned long long*', spare='unsigned long long*', count='Py_ssize_t', stride='Py_ssize_t')
@cython.locals(radius_x='int', radius_y='int', step='int', index='Py_ssize_t')
def _dilate(words: Any, spare: Any, count: int, stride: int, radius_x: int, radius_y: int) -> None:
    """Dilate `count` words, which start at the image's first row, by a rectangle. Padding bits may become set."""
    for step in range(radius_y):
        for index in range(count):
            spare[index] = words[index]
        for index in range(count if step < radius_x else 0):
            spare[index] |= words[index] << 1 | words[index - 1] >> 63 | words[index] >> 1 | words[index + 1] << 63
        for index in range(count):
            words[index] = spare[index] | spare[index - stride] | spare[index + stride]


@cython.locals(bitmap='unsigned long long[:, ::1]', spare='unsigned long long[:, ::1]', width='Py_ssize_t')
@cython.locals(radius_x='int', radius_y='int', inside='unsigned long long', one='unsigned long long', _='int')
@cython.locals(word='Py_ssize_t', row='Py_ssize_t')
def close_bitmap(bitmap: np.ndarray, width: int, radius_x: int, radius_y: int) -> None:
    """Close `bitmap` in place: twice, dilate it and take the complement. `radius_x` must not exceed `radius_y`."""
    rows, stride, one = bitmap.shape[0] - 2, bitmap.shape[1], 1
    spare = np.zeros((rows + 2, stride), np.uint64)
    for _ in range(2):
        _dilate(cython.address(bitmap[1, 0]), cython.address(spare[1, 0]), rows * stride, stride, radius_x, radius_y)
        for word in range(stride):
            inside = (one << max(width - 64 * word, 0)) - 1 if width - 64 * word < 64 else -one
            for row in range(1, rows + 1):
                bitmap[row, word] = ~bitmap[row, word] & inside
