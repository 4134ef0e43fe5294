# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The geometry of the background model's canvas. `background.py` describes the arrays."""

import cython
import numpy as np


@cython.locals(pose='const double[:, ::1]', margin='int', origins='int[:, :, ::1]', axis='int', drift='double')
@cython.locals(scale='double')
def locate_tiles(pose: np.ndarray, margin: int, origins: np.ndarray) -> tuple:
    """Write `origins`, given the homography `pose` from the image to the canvas without its `margin`.

    Return the largest drift of a tile from its position under the identity, and how much two drifts differ, in px.
    """
    centre = cython.declare(cython.double[2])
    lowest = cython.declare(cython.double[2], [1e4, 1e4])
    highest = cython.declare(cython.double[2], [-1e4, -1e4])
    for row in range(origins.shape[0]):
        for column in range(origins.shape[1]):
            centre[0], centre[1] = 16 * column + 7.5, 4 * row + 1.5
            scale = 1 / (pose[2, 0] * centre[0] + pose[2, 1] * centre[1] + pose[2, 2])
            for axis in range(2):
                drift = scale * (pose[axis, 0] * centre[0] + pose[axis, 1] * centre[1] + pose[axis, 2]) - centre[axis]
                drift = min(max(-1e4, drift), 1e4)
                lowest[axis], highest[axis] = min(lowest[axis], drift), max(highest[axis], drift)
                origins[row, column, axis] = cython.cast(cython.int, drift + 10000.5) - 10000 + margin
            origins[row, column, 0] += 16 * column
            origins[row, column, 1] += 4 * row
    return max(highest[0], highest[1], -lowest[0], -lowest[1]), max(highest[0] - lowest[0], highest[1] - lowest[1])


@cython.locals(model='short[:, :, ::1]', origins='const int[:, :, ::1]', image='const unsigned char[:, :, ::1]')
@cython.locals(cell_origins='const float[:, :, ::1]', plane='Py_ssize_t', dx='Py_ssize_t', dy='Py_ssize_t')
def reset_new_cells(model: np.ndarray, origins: np.ndarray, image: np.ndarray, cell_origins: np.ndarray) -> None:
    """Take the image for the mean, with no support, in the cells whose `cell_origins` lay outside the last view."""
    rows, columns = cell_origins.shape[0], cell_origins.shape[1]
    for row in range(rows):
        for column in range(columns):
            x, y = cell_origins[row, column, 0], cell_origins[row, column, 1]
            if -0.05 < x < columns - 0.95 and -0.05 < y < rows - 0.95:
                continue
            left, top = origins[row, column // 4, 0] + 4 * (column % 4), origins[row, column // 4, 1]
            for dy in range(4):
                for dx in range(4):
                    for plane in range(3):
                        model[plane, top + dy, left + dx] = 128 * image[plane, 4 * row + dy, 4 * column + dx]
                    model[4, top + dy, left + dx] = 0


@cython.locals(source='const short[:, :, ::1]', origins='const int[:, :, ::1]', target='short[:, :, ::1]')
@cython.locals(margin='Py_ssize_t', x='Py_ssize_t', y='Py_ssize_t', dx='Py_ssize_t', dy='Py_ssize_t')
def copy_cells(source: np.ndarray, origins: np.ndarray, target: np.ndarray, margin: int) -> None:
    """Copy the cells of the tiles at `origins`, clamped to `source`, to a regular grid `margin` px inside `target`."""
    for plane in range(source.shape[0]):
        for row in range(origins.shape[0]):
            for column in range(4 * origins.shape[1]):
                x = min(max(origins[row, column // 4, 0] + 4 * (column % 4), 0), source.shape[2] - 4)
                y = min(max(origins[row, column // 4, 1], 0), source.shape[1] - 4)
                for dy in range(4):
                    for dx in range(4):
                        target[plane, margin + 4 * row + dy, margin + 4 * column + dx] = source[plane, y + dy, x + dx]


@cython.locals(model='const short[:, :, ::1]', origins='const int[:, :, ::1]', image='const unsigned char[:, :, ::1]')
@cython.locals(left='Py_ssize_t', top='Py_ssize_t', right='Py_ssize_t', bottom='Py_ssize_t', plane='Py_ssize_t')
@cython.locals(x='Py_ssize_t', y='Py_ssize_t', dx='Py_ssize_t', dy='Py_ssize_t', image_sum='double', model_sum='double')
@cython.locals(image_x='int', image_y='int', model_x='int', model_y='int', outline='double')
def compare_outlines(
    model: np.ndarray, origins: np.ndarray, image: np.ndarray, left: int, top: int, right: int, bottom: int
) -> float:
    """Return the gradient of `image` over that of `model` in a box, both weighted by that of their difference."""
    dx, dy = origins[top // 4, left // 16, 0] - (left & ~15), origins[top // 4, left // 16, 1] - (top & ~3)
    right, bottom = min(right, image.shape[2], model.shape[2] - dx), min(bottom, image.shape[1], model.shape[1] - dy)
    image_sum = model_sum = 128 * 128
    for plane in range(3):
        for y in range(top + 1 + plane % 2, bottom - 1, 2):
            for x in range(left + 1, right - 1, 2):
                image_x = 128 * (image[plane, y, x + 1] - image[plane, y, x - 1])
                image_y = 128 * (image[plane, y + 1, x] - image[plane, y - 1, x])
                model_x = model[plane, y + dy, x + dx + 1] - model[plane, y + dy, x + dx - 1]
                model_y = model[plane, y + dy + 1, x + dx] - model[plane, y + dy - 1, x + dx]
                outline = abs(image_x - model_x) + abs(image_y - model_y)
                image_sum += outline * (abs(image_x) + abs(image_y))
                model_sum += outline * (abs(model_x) + abs(model_y))
    return image_sum / model_sum
