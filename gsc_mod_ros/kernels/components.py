# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""Connected components of a bitmap from `bitmap.py`, as runs.

A table of runs is int32 of shape (n, 4). Each row has a run's y, its first x, its last x plus 1, and its label. The
runs of a label are consecutive and in raster order.
"""

from typing import Any

import cython
import numpy as np

_Double = cython.union(value=cython.double, bits=cython.ulonglong)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.int)
@cython.locals(runs='int*', index='int')
def _find_root(runs: Any, index: int) -> int:
    """Follow and shorten the chain of parents, which the label column holds while components are being joined."""
    while runs[4 * index + 3] != index:
        runs[4 * index + 3] = runs[4 * runs[4 * index + 3] + 3]
        index = runs[4 * index + 3]
    return index


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.int)
@cython.locals(word='unsigned long long')
def _find_lowest_bit(word: int) -> int:
    """Return the index of the lowest set bit, which is the exponent of that bit as a double."""
    number = cython.declare(_Double)
    number.value = cython.cast(cython.longlong, word & -word)
    return (number.bits >> 52 & 2047) - 1023


@cython.locals(bitmap='const unsigned long long[:, ::1]', runs='int[:, ::1]', table='int*', edges='unsigned long long')
@cython.locals(x='int', start='int', count='int', other='int', above='int', first='int', root='int', other_root='int')
@cython.locals(carry='unsigned long long', word='int', y='int', index='int', offsets='int[::1]', view='int[:, ::1]')
def find_components(bitmap: np.ndarray) -> np.ndarray:
    """Return the runs of the 8-connected pixels of `bitmap`."""
    runs = np.empty((32 * bitmap.shape[0] * bitmap.shape[1], 4), np.int32)
    table = cython.address(runs[0, 0])
    count = first = 0
    for y in range(bitmap.shape[0] - 2):
        above, first, start, carry = first, count, -1, 0
        for word in range(bitmap.shape[1]):
            edges, carry = bitmap[y + 1, word] ^ (bitmap[y + 1, word] << 1 | carry), bitmap[y + 1, word] >> 63
            while edges:
                x, edges = 64 * word + _find_lowest_bit(edges), edges & (edges - 1)
                if start < 0:
                    start = x
                    continue
                runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = y, start, x, count
                while above < first and runs[above, 2] < start:
                    above += 1
                other = above
                while other < first and runs[other, 1] <= x:
                    root, other_root = _find_root(table, count), _find_root(table, other)
                    runs[max(root, other_root), 3] = min(root, other_root)
                    other += 1
                start, count = -1, count + 1

    offsets = np.zeros(count + 1, np.int32)  # A counting sort by root.
    for index in range(count):
        runs[index, 3] = _find_root(table, index)
        offsets[runs[index, 3] + 1] += 1
    for index in range(count):
        offsets[index + 1] += offsets[index]
    output = np.empty((count, 4), np.int32)
    view = output
    for index in range(count):
        for x in range(4):
            view[offsets[runs[index, 3]], x] = runs[index, x]
        offsets[runs[index, 3]] += 1
    return output
