# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The pairs of boxes that lie near each other."""

import cython
import numpy as np


@cython.locals(first='const double[:, :]', second='const double[:, :]', padded_sum='double')
def find_overlaps(first: np.ndarray, second: np.ndarray) -> list:
    """Compare boxes given as rows of left, top, right and bottom.

    Args:
        first: Shape (n, 6). The last two columns are margins: the gap in x and y within which a second box is near.
        second: Shape (m, 4).

    Returns:
        For each near pair: its two indices, its intersection's area, the area of each box, and the intersection over
        union after both boxes are expanded by the margins.
    """
    pairs = []
    for row in range(first.shape[0]):
        pad_x, pad_y = first[row, 4], first[row, 5]
        width, height = first[row, 2] - first[row, 0], first[row, 3] - first[row, 1]
        for column in range(second.shape[0]):
            overlap_x = min(first[row, 2], second[column, 2]) - max(first[row, 0], second[column, 0])
            overlap_y = min(first[row, 3], second[column, 3]) - max(first[row, 1], second[column, 1])
            if overlap_x <= -pad_x or overlap_y <= -pad_y:
                continue
            other_width, other_height = second[column, 2] - second[column, 0], second[column, 3] - second[column, 1]
            padded_overlap = (overlap_x + 2 * pad_x) * (overlap_y + 2 * pad_y)
            padded_sum = (width + 2 * pad_x) * (height + 2 * pad_y)
            padded_sum += (other_width + 2 * pad_x) * (other_height + 2 * pad_y)
            intersection = max(overlap_x, 0.0) * max(overlap_y, 0.0)
            padded_iou = padded_overlap / (padded_sum - padded_overlap)
            pairs.append((row, column, intersection, width * height, other_width * other_height, padded_iou))
    return pairs
