# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: wraparound=False, cdivision=True, initializedcheck=False
"""Prophesee's EVT3: 16-bit words, each of which sets a state or emits events. Bounds checks stay on.

| Top 4 bits | Low 12 bits |
|---|---|
| 0 | y |
| 2 | Polarity and x. Emits one event |
| 3 | Polarity and x of the next vector |
| 4, 5 | A vector: a mask of 12 or 8 pixels along x. Emits one event per set bit |
| 6, 8 | The low and the high 12 bits of the time in µs |
| 7, 9, 10, 13, 14, 15 | Triggers, padding and other data without pixel events |
| 1, 11, 12 | Undefined |

The order of the frequent codes is unpredictable, and a branch on it costs more than the rest of the work. So the
state is one 64-bit record, which every word updates through a table. The record is stored after every word, and the
next word overwrites it unless it was an event. A second loop unpacks the records into columns.

| Bits of a record | Content |
|---|---|
| 0-11 | x and polarity |
| 12-23 | y |
| 24-35 | Time low |
| 36-63 | Time high, relative to its value at the start of the call, plus `_TIME_HIGH_BIAS` |
"""

import cython
import numpy as np

from gsc_mod_ros.core.errors import InputError

_NO_VECTOR_BASE = cython.declare(cython.uint, 0x800)  # One past the largest x.
_MAX_HIGH_JITTER = cython.declare(cython.int, 10)  # Time high can decrease by this much without having wrapped.
_TIME_HIGH_BIAS = cython.declare(cython.longlong, 1 << 20)
_SYNCHRONIZED = cython.declare(cython.int, -1)
_RETAINED_RECORD_COUNT = cython.declare(cython.Py_ssize_t, 1 << 20)
_MIN_COLUMN_LENGTH = cython.declare(cython.Py_ssize_t, 15_000)
_COLUMN_TYPES = np.int64, np.uint16, np.uint16, np.bool_

_FIELD_MASKS = cython.declare(cython.ulonglong[16])
_FIELD_MASKS = [{2: 0xFFF, 0: 0xFFF << 12, 6: 0xFFF << 24}.get(code, 0) for code in range(16)]
_IS_INFREQUENT = cython.declare(cython.uint[16])
_IS_INFREQUENT = [code in (1, 3, 4, 5, 8, 11, 12) for code in range(16)]
_LOWEST_SET_BIT = cython.declare(cython.uchar[4096])
_LOWEST_SET_BIT = [max((mask & -mask).bit_length() - 1, 0) for mask in range(4096)]


@cython.final
@cython.cclass
class Evt3Decoder:
    """Decodes one stream, which may be split between any two words.

    Args:
        max_event_count: The limit for one call of `decode`.
        max_invalid_fraction: The fraction of a call's words that may have an undefined code.

    Attributes:
        invalid_word_count: The number of words with an undefined code so far. They are skipped.
    """

    invalid_word_count = cython.declare(cython.longlong, visibility='readonly')
    _max_event_count = cython.declare(cython.size_t)
    _max_invalid_fraction = cython.declare(cython.double)
    _time_high = cython.declare(cython.longlong)  # Unwrapped, in units of 4096 µs.
    _records = cython.declare(cython.ulonglong[::1])
    _record = cython.declare(cython.ulonglong)
    _vector_x = cython.declare(cython.uint)
    _vector_polarity_bit = cython.declare(cython.uint)
    _expected_code = cython.declare(cython.int)
    _columns = cython.declare(tuple)
    _used_count = cython.declare(cython.Py_ssize_t)
    _t = cython.declare(cython.longlong[::1])
    _x = cython.declare(cython.ushort[::1])
    _y = cython.declare(cython.ushort[::1])
    _p = cython.declare(cython.uchar[::1])

    def __init__(self, max_event_count: int, max_invalid_fraction: float = 1.0) -> None:
        self._max_event_count, self._max_invalid_fraction = max_event_count, max_invalid_fraction
        self._time_high = _MAX_HIGH_JITTER  # So that the first word cannot make it negative.
        self._vector_x, self._expected_code = _NO_VECTOR_BASE, _SYNCHRONIZED
        self._records = np.empty(0, np.uint64)

    def reset_time(self) -> None:
        """Set the time to 0."""
        self._time_high = 0
        self._record &= 0xFFFFFF

    def resynchronize(self, elapsed_us: int = 0) -> None:
        """After a gap of about `elapsed_us`, drop events until time high, time low and y have been sent again."""
        self._vector_x, self._expected_code = _NO_VECTOR_BASE, 8
        self._time_high += max(elapsed_us // 4096 - 2048, 0)

    @cython.locals(words='const unsigned short[::1]', start='Py_ssize_t', count='Py_ssize_t')
    @cython.locals(time_high='long long', invalid_word_count='long long')
    def decode(self, words: np.ndarray | memoryview) -> tuple:
        """Return t (int64 µs), x, y (uint16) and p (bool) for `words`, a uint16 buffer in native byte order.

        Raises `InputError` if they exceed a limit.
        """
        start, time_high, invalid_word_count = 0, self._time_high, self.invalid_word_count
        if self._expected_code != _SYNCHRONIZED:
            start = self._find_synchronization(words)
            self._decode_records(words, 0, start)
        base_us = (self._time_high - _TIME_HIGH_BIAS) * 4096
        count = self._decode_records(words, start, len(words))
        if self.invalid_word_count - invalid_word_count > self._max_invalid_fraction * len(words):
            self._time_high = time_high
            raise InputError(f'corrupt packet: over {self._max_invalid_fraction:.0%} of its words have undefined codes')
        columns = self._unpack_records(count, base_us)
        if self._records.shape[0] > _RETAINED_RECORD_COUNT:
            self._records = np.empty(0, np.uint64)
        return columns

    @cython.cfunc
    @cython.returns(cython.Py_ssize_t)
    @cython.exceptval(-1)
    @cython.locals(words='const unsigned short[::1]', index='Py_ssize_t')
    def _find_synchronization(self, words: np.ndarray) -> int:
        """Return the index after the last of the expected words, or the length if some are still missing."""
        for index in range(words.shape[0]):
            if words[index] >> 12 == self._expected_code:
                self._expected_code = 6 if self._expected_code == 8 else 0 if self._expected_code else _SYNCHRONIZED
                if self._expected_code == _SYNCHRONIZED:
                    return index + 1
        return words.shape[0]

    @cython.cfunc
    @cython.returns(cython.Py_ssize_t)
    @cython.exceptval(-1)
    @cython.locals(words='const unsigned short[::1]', start='size_t', stop='size_t')
    @cython.locals(records='unsigned long long[::1]', record='unsigned long long', index='size_t', count='size_t')
    @cython.locals(word='size_t', code='size_t', high_word='size_t', step='long long', mask='size_t', width='size_t')
    @cython.locals(first_record='unsigned long long')
    def _decode_records(self, words: np.ndarray, start: int, stop: int) -> int:
        """Fill `_records` from `words[start:stop]`, and return the number of events."""
        self._reserve_records(stop - start, 0)
        records, count = self._records, 0
        record, high_word = self._record & 0xFFFFFFFFF | _TIME_HIGH_BIAS << 36, 0x8000 | self._time_high & 0xFFF
        stop = min(stop, cython.cast(cython.size_t, words.shape[0]))  # Lets the compiler drop a check per word.
        for index in range(start, stop):
            word = words[index]
            code = word >> 12
            record ^= (record ^ (word & 0xFFF) * 0x1001001) & _FIELD_MASKS[
                code
            ]  # The product has it in all three fields.
            records[count] = record
            count += code == 2
            if not _IS_INFREQUENT[code] or word == high_word:
                continue
            if code == 4 or code == 5:
                if count > self._max_event_count:
                    break
                if count + stop - index + 12 > cython.cast(cython.size_t, len(records)):
                    self._reserve_records(count + stop - index + 12, count)
                    records = self._records
                width = 12 if code == 4 else 8
                mask = word & (1 << width) - 1 if self._vector_x + width <= _NO_VECTOR_BASE else 0
                first_record = record >> 12 << 12 | self._vector_polarity_bit | self._vector_x
                while mask:
                    records[count] = first_record + _LOWEST_SET_BIT[mask]
                    mask &= mask - 1
                    count += 1
                self._vector_x = min(self._vector_x + width, _NO_VECTOR_BASE)
            elif code == 3:
                self._vector_x, self._vector_polarity_bit = word & 0x7FF, word & 0x800
            elif code == 8:
                step = word - high_word + _MAX_HIGH_JITTER & 0xFFF
                step -= _MAX_HIGH_JITTER
                self._time_high += step
                record, high_word = record + step * 0x1000000000, word
            else:
                self.invalid_word_count += 1
        self._record = record
        if count > self._max_event_count:
            raise InputError(f'the packet exceeds the limit of {self._max_event_count} events')
        return count

    @cython.cfunc
    @cython.locals(capacity='Py_ssize_t', used_count='Py_ssize_t')
    def _reserve_records(self, capacity: int, used_count: int) -> object:
        if self._records.shape[0] < capacity:
            records = np.empty(2 * capacity, np.uint64)
            records[:used_count] = np.asarray(self._records)[:used_count]
            self._records = records
        return None

    @cython.cfunc
    @cython.locals(count='Py_ssize_t', base_us='long long', start='Py_ssize_t', index='Py_ssize_t')
    @cython.locals(t='long long[::1]', x='unsigned short[::1]', y='unsigned short[::1]', p='unsigned char[::1]')
    @cython.locals(records='unsigned long long[::1]', address='unsigned int')
    def _unpack_records(self, count: int, base_us: int) -> tuple:
        """Return unused slices of `_columns`. Allocating four arrays would take as long as decoding 500 events."""
        if self._columns is None or self._used_count + count > self._t.shape[0]:
            self._columns = tuple([np.empty(max(count, _MIN_COLUMN_LENGTH), dtype) for dtype in _COLUMN_TYPES])
            self._t, self._x, self._y, self._p = self._columns
            self._used_count = 0
        start, self._used_count = self._used_count, self._used_count + count
        records, t, x, y, p = self._records, self._t, self._x, self._y, self._p
        with cython.boundscheck(False):  # No index depends on the input, and checks would prevent SIMD code.
            for index in range(count):
                t[start + index] = base_us + (records[index] >> 24)
            for index in range(count):
                address = records[index]
                x[start + index], y[start + index] = address & 0xFFF, address >> 12 & 0x7FF
            for index in range(start, start + count):
                p[index], x[index] = x[index] >> 11, x[index] & 0x7FF
        rows = slice(start, start + count)
        return self._columns[0][rows], self._columns[1][rows], self._columns[2][rows], self._columns[3][rows]
