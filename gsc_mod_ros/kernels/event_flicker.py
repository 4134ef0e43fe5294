# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The per-pixel filter for light that flickers at twice the mains frequency."""

import cython
import numpy as np

# Columns of the per-pixel state. The first two hold the time of the latest change to OFF and to ON, in ticks of 64 µs.
_RUN_LENGTH = cython.declare('Py_ssize_t', 2)  # Events since the polarity changed: positive for ON.
_DEADBAND = cython.declare('Py_ssize_t', 3)  # Half the flicker's amplitude in events, or 0.
_BACKLOG = cython.declare('Py_ssize_t', 4)  # ON less OFF events that the deadband has absorbed.
PIXEL_STATE_COLUMNS = 5

_MIN_PERIOD_TICKS = cython.declare('int', 7_300 >> 6)  # Mains light has a period of 8.3 or 10 ms.
_MAX_PERIOD_TICKS = cython.declare('int', 11_000 >> 6)


@cython.locals(t='const long long[::1]', x='const unsigned short[::1]', y='const unsigned short[::1]')
@cython.locals(p='const unsigned char[::1]', indices='int[::1]', origin_us='long long', states='short[:, :, ::1]')
@cython.locals(row_counts='int[::1]', state=cython.p_short, count='Py_ssize_t', index='Py_ssize_t', is_on='int')
@cython.locals(sign='int', run_length='int', tick='int', is_onset='int', period='int', is_periodic='int')
@cython.locals(deadband='int', is_absorbed='int')
def remove_flicker(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    indices: np.ndarray,
    origin_us: int,
    states: np.ndarray,
    row_counts: np.ndarray,
) -> int:
    """Move the `indices` of the events that are not flicker to the front, and return their number.

    A pixel flickers if it changed to a polarity one mains period after it last did so. Its events then pass through a
    deadband as wide as its last swing, which leaves the net change of brightness.

    Args:
        origin_us: The start of the stream.
        states: int16, shape (height, width, PIXEL_STATE_COLUMNS), initially zero.
        row_counts: Incremented in a pixel's row whenever a pixel that flickers does so again.
    """
    count = 0
    for position in range(indices.shape[0]):
        index = indices[position]
        state, is_on = cython.address(states[y[index], x[index], 0]), p[index] != 0
        sign = 2 * is_on - 1
        # Branches on polarity cannot be predicted, so the state is selected by arithmetic.
        run_length, tick = state[_RUN_LENGTH], ((t[index] - origin_us) >> 6) & 0x7FFF
        is_onset = run_length * sign <= 0
        period = (tick - state[is_on]) & 0x7FFF
        is_periodic = is_onset & (period >= _MIN_PERIOD_TICKS) & (period <= _MAX_PERIOD_TICKS)
        row_counts[y[index]] += is_periodic & (state[_DEADBAND] > 0)
        deadband = state[_DEADBAND] * (1 - (is_periodic | (is_onset & (period > 4 * _MAX_PERIOD_TICKS))))
        state[_DEADBAND] = deadband = deadband + ((1 - sign * run_length) >> 1) * is_periodic
        state[is_on] += (tick - state[is_on]) * is_onset
        state[_RUN_LENGTH] = run_length * (1 - is_onset) + sign
        is_absorbed = sign * state[_BACKLOG] < deadband
        state[_BACKLOG] += sign * is_absorbed
        indices[count] = index
        count += 1 - is_absorbed
    return count
