"""The connected shapes of the foreground. They give a cluster its true edges, which flow blurs or falls short of."""

from __future__ import annotations

import numpy as np

from gsc_mod_ros.kernels.bitmap import close_bitmap, pack_mask
from gsc_mod_ros.kernels.components import find_components
from gsc_mod_ros.kernels.silhouettes import count_small_shapes, split_shapes

_MIN_AREA_PX = 9
_ROW_NECK, _ROW_THIN = 0.45, 0.1  # See `split_shapes`.
_COLUMN_NECK, _COLUMN_THIN = 0.58, 0.36  # Low columns at a shape's sides are its shadow on the ground.
_GAP_WEIGHT = 40
_SMALL_AREA_PX, _MAX_SMALL_COUNT = 150, 60  # More small shapes than this are precipitation.
_MAX_CLOSING_RADIUS_PX = 3  # In x. It is 1 px more in y.


def label_silhouettes(mask: np.ndarray, contrast: np.ndarray, reliability: float) -> np.ndarray:
    """Return the silhouettes of the pixels of at least 128 in `mask`, as runs (see `kernels/components.py`).

    The lower the `reliability` of the outlines and of the `contrast`, from 1 to 0, the wider the gaps that are closed,
    and the less a shape is split and trimmed.
    """
    bitmap, radius_px = pack_mask(mask), _MAX_CLOSING_RADIUS_PX - round(2 * reliability)
    close_bitmap(bitmap, mask.shape[1], radius_px, radius_px + 1)
    runs = find_components(bitmap)
    has_precipitation = count_small_shapes(runs, _SMALL_AREA_PX) > _MAX_SMALL_COUNT
    rules = [rule * (1 + 2 * reliability) / 3 for rule in (_ROW_NECK, _ROW_THIN, _COLUMN_NECK, _COLUMN_THIN)]
    min_area_px = 2 * _SMALL_AREA_PX if has_precipitation else _MIN_AREA_PX
    return split_shapes(runs, contrast, round(_GAP_WEIGHT * (3 - 2 * reliability)), min_area_px, rules)
