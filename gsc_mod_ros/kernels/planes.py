# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""Colour planes, as uint8 of shape (3, height, width). Each function takes half the time of OpenCV's two calls."""

import cython
import numpy as np


@cython.locals(frame='const unsigned char[:, :, ::1]', view='unsigned char[:, :, ::1]', buffer='unsigned char[:, ::1]')
@cython.locals(upper='const unsigned char*', lower='const unsigned char*', line='unsigned char*')
@cython.locals(output='unsigned char*', x='Py_ssize_t', y='Py_ssize_t', channel='Py_ssize_t')
def halve_frame(frame: np.ndarray) -> np.ndarray:
    """Return the planes of the means of the 2×2 blocks of a contiguous `frame` of shape (height, width, 3)."""
    height, width = frame.shape[0] // 2, frame.shape[1] // 2
    planes, buffer = np.empty((3, height, width), np.uint8), np.empty((3, 2 * width), np.uint8)
    view = planes
    for y in range(height):
        upper, lower = cython.address(frame[2 * y, 0, 0]), cython.address(frame[2 * y + 1, 0, 0])
        line = cython.address(buffer[0, 0])
        for x in range(2 * width):
            for channel in range(3):
                line[2 * width * channel + x] = (upper[3 * x + channel] + lower[3 * x + channel] + 1) >> 1
        for channel in range(3):
            line, output = cython.address(buffer[channel, 0]), cython.address(view[channel, y, 0])
            for x in range(width):
                output[x] = (line[2 * x] + line[2 * x + 1] + 1) >> 1
    return planes


@cython.locals(planes='const unsigned char[:, :, ::1]', view='unsigned char[:, ::1]', buffer='unsigned short[:, ::1]')
@cython.locals(source='const unsigned char*', output='unsigned char*', total='unsigned short', scale='unsigned short')
@cython.locals(
    upper='unsigned short*', middle='unsigned short*', sums='unsigned short*', x='Py_ssize_t', y='Py_ssize_t'
)
def blur_planes(planes: np.ndarray) -> np.ndarray:
    """Return the blurred mean of `planes` by a 3×3 binomial filter, with replicated borders."""
    height, width, step = planes.shape[1], planes.shape[2], planes.strides[0]
    image, buffer = np.empty((height, width), np.uint8), np.empty((3, width + 2), np.uint16)
    view, scale = image, 65536 // 48
    upper, middle, sums = cython.address(buffer[0, 0]), cython.address(buffer[1, 0]), cython.address(buffer[2, 0])
    for y in range(-2, height):
        source = cython.address(planes[0, min(max(y + 1, 0), height - 1), 0])
        for x in range(width):
            total = source[x] + source[step + x] + source[2 * step + x]
            sums[x + 1], upper[x] = upper[x] + 2 * middle[x] + total + 6, total
        upper, middle = middle, upper
        if y >= 0:
            sums[0], sums[width + 1], output = sums[1], sums[width], cython.address(view[y, 0])
            for x in range(width):
                total = sums[x] + 2 * sums[x + 1] + sums[x + 2]
                output[x] = (cython.cast(cython.uint, total) * scale) >> 16
    return image
