"""What either path of the event detector makes of a window."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.core.tracks import Track
from gsc_mod_ros.tracking import Detection


class Segmentation(NamedTuple):
    """A window's detections.

    Attributes:
        ended_keys: The tracks that have merged into others, or have proved to be no objects.
        render_labels: Returns for each cell its detection's index plus 1, or 0: int32, shape (rows, columns).
    """

    detections: Sequence[Detection] = ()
    ended_keys: Sequence[int] = ()
    render_labels: Callable[[], np.ndarray] | None = None

    def render_mask(
        self, ids: Sequence[int], tracks: Sequence[Track], cell_px: int, size: tuple[int, int]
    ) -> np.ndarray:
        """Return the image of `size` (width, height) in which each detection's pixels hold its entry in `ids`.

        An id that none of the reported `tracks` has becomes 0.
        """
        if self.render_labels is None:
            return np.zeros(size[::-1], np.int32)
        reported_ids = {track.id for track in tracks}
        cells = np.array([0, *(each * (each in reported_ids) for each in ids)], np.int32).take(self.render_labels())
        return np.ascontiguousarray(cells.repeat(cell_px, axis=1).repeat(cell_px, axis=0)[: size[1], : size[0]])


def render_boxes(boxes: Sequence[Box], ids: Sequence[int], size: tuple[int, int]) -> np.ndarray:
    """Return an int32 image of `size` (width, height) in which each box is filled with its id, smaller ones on top."""
    mask = np.zeros(size[::-1], np.int32)
    for box, track_id in sorted(zip(boxes, ids, strict=True), key=lambda pair: -pair[0].area):
        left, top, right, bottom = (max(int(edge), 0) for edge in box.edges)
        mask[top:bottom, left:right] = track_id
    return mask


def render_swept_boxes(tracks: Sequence[Track], duration_s: float, margin_px: int, size: tuple[int, int]) -> np.ndarray:
    """Return `render_boxes` of the area that each track swept in the last `duration_s`, and `margin_px` around it."""
    boxes = [
        track.box.union(track.box.translate(*(-duration_s * speed for speed in track.velocity))).expand(margin_px)
        for track in tracks
    ]
    return render_boxes(boxes, [track.id for track in tracks], size)
