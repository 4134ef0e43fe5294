"""The image of track ids behind `Result.mask`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gsc_mod_ros.core.tracks import Track
from gsc_mod_ros.flow.blocks.merging import LABEL
from gsc_mod_ros.flow.vectors import POINT
from gsc_mod_ros.flow.working_image import WorkingImage
from gsc_mod_ros.motion import CELL_PX


def render_mask(
    working: WorkingImage,
    silhouettes: np.ndarray,
    vectors: np.ndarray,
    labels: np.ndarray,
    merged_labels: np.ndarray,
    clusters: np.ndarray,
    cluster_ids: Sequence[int],
    tracks: Sequence[Track],
) -> np.ndarray:
    """Return the track id of each input pixel, int32 of shape (height, width).

    A track gets the silhouette pixels in its box. Where boxes overlap, the track of the pixel's own cluster wins.
    """
    label_ids = np.zeros(labels.max(initial=0) + 1, np.int32)
    label_ids[clusters[:, LABEL].astype(int)] = cluster_ids
    cell_ids = np.zeros(working.cell_shape, np.int32)
    columns, rows = (vectors[:, POINT] // CELL_PX).astype(int).T
    cell_ids[rows, columns] = label_ids[merged_labels[labels]]
    owners = cell_ids.repeat(CELL_PX, 0).repeat(CELL_PX, 1)
    mask, is_foreground = np.zeros_like(owners), np.zeros(owners.shape, bool)
    for y, start, stop, _ in silhouettes.tolist():
        is_foreground[y, start:stop] = True
    for track in tracks:
        left, top, right, bottom = np.multiply(track.box.edges, working.inverse_scale * 2)
        area = np.s_[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]
        mask[area][is_foreground[area] & ((mask[area] == 0) | (owners[area] == track.id))] = track.id
    return cv2.resize(mask, working.input_size, interpolation=cv2.INTER_NEAREST)
