# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""The per-pixel loops of the background model. They work on contiguous rows, so that the C compiler vectorizes them.

`image` is uint8 of shape (3, height, width). `origins` is int32 of shape (height / 4, width / 16, 2): the x and y on a
larger canvas of the first pixel of each 16×4 tile of the image. `model` is that canvas. Its six planes are int16, which
halves the memory traffic and doubles the pixels in a vector:

    0-2  the mean of each channel, in 1/128 grey level
    3    the variance, in 1/16 squared grey level
    4    the support, in 1/16000 of the model's memory
    5    the last sum of the channels
"""

from typing import Any

import cython
import numpy as np

# The least threshold of the squared distance, and that threshold as a multiple of the variance.
_Threshold = cython.struct(minimum=cython.float, factor=cython.float)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.Py_ssize_t)
@cython.locals(origins='const int*', start='Py_ssize_t', columns='Py_ssize_t', stop='Py_ssize_t')
def _find_span_stop(origins: Any, start: int, columns: int) -> int:
    """Return the end of the tiles from `start`, in one row of `origins`, that lie side by side on the canvas."""
    stop = start + 1
    while stop < columns and origins[2 * stop] == origins[2 * stop - 2] + 16:
        if origins[2 * stop + 1] != origins[2 * start + 1]:
            break
        stop += 1
    return stop


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.short)
@cython.locals(first='short', second='short')
def _multiply_high(first: int, second: int) -> int:
    """Return the upper 16 bits of the product, which is one vector instruction."""
    return (first * second) >> 16


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(pixels='const unsigned char*', pixel_step='Py_ssize_t', state='const short*', step='Py_ssize_t')
@cython.locals(gains='const short*', threshold=_Threshold, shadow='short', contrast='unsigned char*')
@cython.locals(x='Py_ssize_t', blue='short', green='short', red='short', brightness='short', level='short')
@cython.locals(slack='short', darkening='short', excess='short', blue_red='short', magenta_green='short', zero='short')
@cython.locals(u='float', v='float', w='float', minimum='float', factor='float', ceiling='float', u_weight='float')
@cython.locals(v_weight='float', max_value='short')
def _compare_row(
    pixels: Any, pixel_step: int, state: Any, step: int, gains: Any, threshold: Any, shadow: int, contrast: Any
) -> None:
    """The distance is a squared colour difference in which brightness counts a third as much as hue.

    A change of brightness is ignored as far as it could be a faint shadow, or an error in a large gain.
    Differences are in 1/8 grey level, `gains` in 1/4096 and `shadow` in 1/65536.
    """
    levels = cython.declare(cython.uchar[16])  # The C compiler knows that these overlap no input.
    minimum, factor = 9 * threshold.minimum, 9 * threshold.factor / 16
    u_weight, v_weight, zero, ceiling = 4.5, 1.5, 0, 255  # Literals would be doubles.
    max_value = 8191  # Keeps the sums within 16 bits.
    for x in range(16):
        blue = min(_multiply_high(gains[x], state[x]), max_value)
        green = min(_multiply_high(gains[x], state[step + x]), max_value)
        red = min(_multiply_high(gains[x], state[2 * step + x]), max_value)
        level = (state[x] >> 4) + (state[step + x] >> 4) + (state[2 * step + x] >> 4)
        slack = blue + green + red - level
        blue = 8 * pixels[x] - blue
        green = 8 * pixels[pixel_step + x] - green
        red = 8 * pixels[2 * pixel_step + x] - red
        brightness, blue_red, magenta_green = blue + green + red, blue - red, blue + red - 2 * green
        darkening = -brightness - _multiply_high(shadow, level)
        excess = max(brightness, darkening) - (max(slack, cython.cast(cython.short, -slack)) >> 2)
        u, v, w = blue_red, magenta_green, max(excess, zero)
        u = (u_weight * u * u + v_weight * v * v + w * w) / max(minimum, factor * state[3 * step + x])
        levels[x] = cython.cast(cython.int, min(u, ceiling))
    for x in range(16):
        contrast[x] = levels[x]


@cython.locals(model='const short[:, :, ::1]', origins='const int[:, :, ::1]', image='const unsigned char[:, :, ::1]')
@cython.locals(selected='const unsigned char[:, ::1]', gains='const float[:, ::1]', threshold=_Threshold)
@cython.locals(shadow_fraction='float', view='unsigned char[:, ::1]', x='Py_ssize_t', dy='Py_ssize_t', gain='short')
def compare_image(
    model: np.ndarray,
    origins: np.ndarray,
    image: np.ndarray,
    selected: np.ndarray,
    gains: np.ndarray,
    threshold: Any,
    shadow_fraction: float,
) -> np.ndarray:
    """Return each pixel's contrast: its squared distance from the model as uint8, scaled to a `threshold` of 64.

    Args:
        selected: A mask of 4×4 cells. A tile without any of them has no contrast.
        gains: Multiply the means in each 8×8 block, by at most 8.
        shadow_fraction: The darkening that is ignored, below 0.5.
    """
    tile_gains = cython.declare(cython.short[16])
    contrast = np.zeros((image.shape[1], image.shape[2]), np.uint8)
    view = contrast
    for row in range(origins.shape[0]):
        for column in range(origins.shape[1]):
            if not cython.cast(cython.p_uint, cython.address(selected[row, 4 * column]))[0]:
                continue
            for block in range(2):
                gain = cython.cast(cython.short, min(4096 * gains[row // 2, 2 * column + block], 32767))
                for x in range(8):
                    tile_gains[8 * block + x] = gain
            for dy in range(4):
                _compare_row(
                    cython.address(image[0, 4 * row + dy, 16 * column]),
                    image.strides[0],
                    cython.address(model[0, origins[row, column, 1] + dy, origins[row, column, 0]]),
                    model.shape[1] * model.shape[2],
                    tile_gains,
                    threshold,
                    cython.cast(cython.short, 65536 * shadow_fraction),
                    cython.address(view[4 * row + dy, 16 * column]),
                )
    return contrast


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(support='short*', contrast='const unsigned char*', at_rest='const short*', free='const short*')
@cython.locals(rates='short*', count='Py_ssize_t', elapsed='short', min_support='short', x='Py_ssize_t', vote='short')
@cython.locals(gained='short', lost='short', replacement='short', rate='short', total='short', scale='float')
@cython.locals(zero='short', full='short')
def _count_votes(
    support: Any, contrast: Any, at_rest: Any, free: Any, rates: Any, count: int, elapsed: int, min_support: int
) -> None:
    """Update the `support`, and write the learning rate of each mean to `rates`, in 1/32768. Masks are -1 or 0."""
    zero, full, scale = 0, 16000, 32767.0 * elapsed
    for x in range(count):
        vote = elapsed & at_rest[x] & free[x]
        gained, lost = support[x] + vote, support[x] - vote
        gained, lost = min(gained, full), max(lost, zero)
        total, replacement = gained + elapsed, at_rest[x] & -(support[x] < min_support)
        rate = cython.cast(cython.int, scale / total) & at_rest[x] & free[x]
        rates[x] = rate if contrast[x] < 64 else replacement & 32767
        support[x] = gained if contrast[x] < 64 else lost & ~replacement


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(variance='short*', last='short*', brightness='const short*', contrast='const unsigned char*')
@cython.locals(free='const short*', rates='const short*', threshold=_Threshold, count='Py_ssize_t', rate='float')
@cython.locals(x='Py_ssize_t', change='short', min_change='short', level='short', mask='short', learnt='short')
@cython.locals(minimum='float', old='float', distance='float', half='float', ceiling='float', full='short')
def _learn_variance(
    variance: Any,
    last: Any,
    brightness: Any,
    contrast: Any,
    free: Any,
    rates: Any,
    threshold: Any,
    count: int,
    rate: float,
) -> None:
    """A large difference adds to the variance only if the pixel flickers, since a steady one may be a slow object."""
    minimum, half, ceiling, full = 16 * threshold.minimum, 0.5, 32767, 128
    min_change = cython.cast(cython.short, (2 * threshold.minimum) ** 0.5)
    for x in range(count):
        change, level, old = brightness[x] - last[x], 2 * contrast[x] + 1, variance[x]
        mask = free[x] & -((rates[x] < 32767) & ((level < 32) | (change > min_change) | (change < -min_change)))
        distance = max(minimum, threshold.factor * old) * min(level, full) / full
        learnt = cython.cast(cython.int, min(old + rate * (distance - old) + half, ceiling))
        last[x], variance[x] = brightness[x], learnt if mask else variance[x]


@cython.locals(model='short[:, :, ::1]', origins='const int[:, :, ::1]', image='const unsigned char[:, :, ::1]')
@cython.locals(contrast='const unsigned char[:, ::1]', threshold=_Threshold, elapsed='float', min_support='float')
@cython.locals(moving='const unsigned char[:, ::1]', occupied='const unsigned char[:, ::1]', variance_rate='float')
@cython.locals(buffer='short[:, ::1]', start='Py_ssize_t', stop='Py_ssize_t', dy='Py_ssize_t', x='Py_ssize_t')
@cython.locals(means='short*', pixels='const unsigned char*', rates='short*', sums='short*', channel='Py_ssize_t')
@cython.locals(difference='short', at_rest='short', free='short')
def learn_image(
    model: np.ndarray,
    origins: np.ndarray,
    image: np.ndarray,
    contrast: np.ndarray,
    moving: np.ndarray,
    occupied: np.ndarray,
    threshold: Any,
    elapsed: float,
    min_support: float,
    variance_rate: float,
) -> None:
    """Update the model by a majority vote over time (Boyer and Moore), in which only what is at rest has a vote.

    A pixel that matches gains support, up to the model's memory. One that differs loses it, and is replaced below
    `min_support`. So ground that an object covered from the start is replaced as soon as it is uncovered.
    `moving` and `occupied` are masks of 4×4 cells. `elapsed` and `min_support` are fractions of the memory.
    """
    buffer = np.empty((4, image.shape[2]), np.int16)
    rates, sums = cython.address(buffer[2, 0]), cython.address(buffer[3, 0])
    for row in range(origins.shape[0]):
        for column in range(moving.shape[1]):
            at_rest, free = -(moving[row, column] == 0), -(occupied[row, column] == 0)
            for x in range(4 * column, 4 * column + 4):
                buffer[0, x], buffer[1, x] = at_rest, free
        stop = 0
        while stop < origins.shape[1]:
            start, stop = stop, _find_span_stop(cython.address(origins[row, 0, 0]), stop, origins.shape[1])
            left, count = origins[row, start, 0], 16 * (stop - start)
            for dy in range(4):
                y = origins[row, start, 1] + dy
                _count_votes(
                    cython.address(model[4, y, left]),
                    cython.address(contrast[4 * row + dy, 16 * start]),
                    cython.address(buffer[0, 16 * start]),
                    cython.address(buffer[1, 16 * start]),
                    rates,
                    count,
                    cython.cast(cython.short, 15999 * min(elapsed, 1) + 1),
                    cython.cast(cython.short, 16000 * min(min_support, 2)),
                )
                for x in range(count):
                    sums[x] = 0
                for channel in range(3):
                    means = cython.address(model[channel, y, left])
                    pixels = cython.address(image[channel, 4 * row + dy, 16 * start])
                    for x in range(count):
                        difference = 128 * pixels[x] - means[x]
                        means[x] += cython.cast(cython.short, ((rates[x] * difference >> 14) + 1) >> 1)
                        sums[x] += pixels[x]
                _learn_variance(
                    cython.address(model[3, y, left]),
                    cython.address(model[5, y, left]),
                    sums,
                    cython.address(contrast[4 * row + dy, 16 * start]),
                    cython.address(buffer[1, 16 * start]),
                    rates,
                    threshold,
                    count,
                    variance_rate,
                )
