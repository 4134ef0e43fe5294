# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""Remove the flow that is continuous with the image's border: a top-hat by reconstruction (Vincent 1993).

Still scenery at any depth is joined to the border through the ground, so its parallax rises with no step along the way.
A moving object is an island in the flow. Each direction of each axis is a channel, and an image of its own.
"""

import cython
import numpy as np


@cython.locals(marker='float[:, :, ::1]', mask='const float[:, :, ::1]', scan_count='int', channel='int')
def reconstruct_by_dilation(marker: np.ndarray, mask: np.ndarray, scan_count: int) -> None:
    """Dilate `marker` under `mask` in place, by `scan_count` raster scans in alternate directions.

    Both have shape (rows, columns, 4), and `marker` must not exceed `mask`.
    """
    levels = cython.declare(cython.float[4])  # Of the last cell. The C compiler keeps them in registers.
    rows, columns = mask.shape[0], mask.shape[1]
    for scan in range(scan_count):
        step = 1 - 2 * (scan % 2)
        for raster_row in range(rows):
            row = raster_row if step > 0 else rows - 1 - raster_row
            last_row = row - step if raster_row else row
            for channel in range(4):
                levels[channel] = marker[row, 0 if step > 0 else columns - 1, channel]
            for raster_column in range(columns):
                column = raster_column if step > 0 else columns - 1 - raster_column
                for channel in range(4):
                    level = max(marker[last_row, column, channel], marker[row, column, channel])
                    levels[channel] = min(max(level, levels[channel]), mask[row, column, channel])
                for channel in range(4):
                    marker[row, column, channel] = levels[channel]


@cython.locals(line='const float[:, :]', output='float[:, :]', length='int', start='int', index='int', least='float')
@cython.locals(channel='int')
def _open_line(line: np.ndarray, output: np.ndarray, length: int) -> None:
    """Raise `output` to the opening of `line` by a segment of `length`. Both have shape (n, 4)."""
    for start in range(line.shape[0] - length + 1):
        for channel in range(4):
            least = line[start, channel]
            for index in range(start + 1, start + length if least else start):
                least = min(least, line[index, channel])
            for index in range(start, start + length if least else start):
                output[index, channel] = max(output[index, channel], least)


@cython.locals(velocity='const float[:, :, ::1]', border_fraction='double', flow='float[:, :, ::1]', axis='int')
@cython.locals(scenery='float[:, :, ::1]', view='float[:, ::1]', x='float', y='float', index='Py_ssize_t')
def measure_island_speeds(velocity: np.ndarray, border_fraction: float) -> np.ndarray:
    """Return the length of what remains of each `velocity`, float32 of shape (rows, columns, 2).

    Flow that covers less than `border_fraction` of a side of the image may be an object that enters, and remains.
    """
    rows, columns = velocity.shape[0], velocity.shape[1]
    flow, scenery = np.empty((rows, columns, 4), np.float32), np.zeros((rows, columns, 4), np.float32)
    for row in range(rows):
        for column in range(columns):
            for axis in range(2):
                flow[row, column, axis] = max(velocity[row, column, axis], 0)
                flow[row, column, 2 + axis] = max(-velocity[row, column, axis], 0)
    for index in 1, rows - 2:
        _open_line(flow[index], scenery[index], int(columns * border_fraction) | 1)
    for index in 1, columns - 2:
        _open_line(flow[:, index], scenery[:, index], int(rows * border_fraction) | 1)
    reconstruct_by_dilation(scenery, flow, 3)
    speeds = np.empty((rows, columns), np.float32)
    view = speeds
    for row in range(rows):
        for column in range(columns):
            x = velocity[row, column, 0] - scenery[row, column, 0] + scenery[row, column, 2]
            y = velocity[row, column, 1] - scenery[row, column, 1] + scenery[row, column, 3]
            view[row, column] = abs(x * x + y * y) ** 0.5
    return speeds
