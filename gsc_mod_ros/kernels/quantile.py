# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""An order statistic by Hoare's selection. On a few hundred values, NumPy's overhead is ten times the work."""

import cython
import numpy as np


@cython.locals(values='const float[:]', fraction='double', work='float[::1]', pivot='float', rank='Py_ssize_t')
@cython.locals(low='Py_ssize_t', high='Py_ssize_t', left='Py_ssize_t', right='Py_ssize_t')
def compute_quantile(values: np.ndarray, fraction: float) -> float:
    """Return the one of the float32 `values` that `fraction` of them lie below, or 0 if there are none."""
    if not values.shape[0]:
        return 0.0
    work, low, high = np.empty(values.shape[0], np.float32), 0, values.shape[0] - 1
    rank = min(cython.cast(cython.Py_ssize_t, fraction * values.shape[0]), high)
    for left in range(values.shape[0]):
        work[left] = values[left]
    while low < high:
        pivot, left, right = work[rank], low, high
        while left <= right:
            while work[left] < pivot:
                left += 1
            while work[right] > pivot:
                right -= 1
            if left <= right:
                work[left], work[right] = work[right], work[left]
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return work[rank]
