# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The per-event work of the event detector: selection by row, refractory filter and accumulation in cells."""

import cython
import numpy as np


@cython.locals(x='const unsigned short[::1]', y='const unsigned short[::1]', width='unsigned short')
@cython.locals(row_modes='const unsigned char[::1]', height='unsigned short', outside_count='int', mode='int')
@cython.locals(lists='int[:, ::1]', first=cython.p_int, second=cython.p_int, first_count='Py_ssize_t')
@cython.locals(second_count='Py_ssize_t', index='Py_ssize_t')
def select_events(x: np.ndarray, y: np.ndarray, width: int, height: int, row_modes: np.ndarray) -> tuple:
    """Return the indices of the events in rows of mode 1, those in rows of mode 2, and the number outside the sensor.

    `row_modes` is uint8 of shape (65536,), and 0 from `height` on.
    """
    result = np.empty((2, x.shape[0] + 1), np.int32)
    lists, outside_count, first_count, second_count = result, 0, 0, 0
    first, second = cython.address(lists[0, 0]), cython.address(lists[1, 0])
    for index in range(x.shape[0]):
        outside_count += (x[index] >= width) | (y[index] >= height)
    for index in range(x.shape[0]):  # A branch on the mode would be mispredicted.
        mode = 0 if outside_count and x[index] >= width else row_modes[y[index]]
        first[first_count] = second[second_count] = index
        first_count += mode & 1
        second_count += mode >> 1
    return result[0, :first_count], result[1, :second_count], outside_count


@cython.locals(t='const long long[::1]', x='const unsigned short[::1]', y='const unsigned short[::1]')
@cython.locals(p='const unsigned char[::1]', indices='const int[::1]', start_us='long long', tick_rate='long long')
@cython.locals(cell_px='int', ticks='unsigned short[:, ::1]', sums='int[:, ::1]', reciprocal='int')
@cython.locals(index='Py_ssize_t', pixel=cython.p_ushort, tick='unsigned int', is_counted='unsigned int')
def accumulate_events(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    indices: np.ndarray,
    start_us: int,
    tick_rate: int,
    cell_px: int,
    ticks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the events with `indices` to a window that began at `start_us`.

    Args:
        tick_rate: The ticks in 2³² µs. A pixel is counted once in each refractory interval of 1,024 ticks.
        ticks: For each pixel 1,024 plus the tick of its last counted event, or 0 if it has none.
        sums: For each cell the counted events in the low 16 bits, and ON events less OFF events in the high ones.
    """
    reciprocal = 65535 // cell_px + 1  # Exact for coordinates below 4096 and cells below 16 px.
    for position in range(indices.shape[0]):
        index = indices[position]
        pixel = cython.address(ticks[y[index], x[index]])
        tick = (max(t[index] - start_us, 0) * tick_rate >> 32) + 1024
        is_counted = tick >> 10 > pixel[0] >> 10
        pixel[0] += (tick - pixel[0]) & -is_counted
        sums[y[index] * reciprocal >> 16, x[index] * reciprocal >> 16] += (
            is_counted + (cython.cast(cython.uint, p[index] != 0) << 17) - 0x10000
        )


@cython.locals(sums='int[::1]', counts='float[::1]', polarities='float[::1]', index='Py_ssize_t')
def unpack_sums(sums: np.ndarray, counts: np.ndarray, polarities: np.ndarray) -> None:
    """Move the flattened `sums` of `accumulate_events` into `counts` and `polarities`, and set them to 0."""
    for index in range(sums.shape[0]):
        counts[index], polarities[index] = sums[index] & 0xFFFF, sums[index] >> 16
        sums[index] = 0


@cython.locals(t='const long long[::1]', max_step='long long', signs='long long', step='long long')
def are_steps_within(t: np.ndarray, max_step: int) -> bool:
    """Return whether each of the int64 timestamps exceeds the previous one by 0 to `max_step`."""
    signs = 0
    for index in range(1, t.shape[0]):
        step = t[index] - t[index - 1]
        signs |= step | (max_step - step)
    return signs >= 0
