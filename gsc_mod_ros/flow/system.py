"""The flow paper's system, its figure 2, on any source of flow."""

from __future__ import annotations

from functools import partial

from gsc_mod_ros.core.tracks import Result, Status
from gsc_mod_ros.flow.blocks.clustering import cluster_vectors, label_vectors
from gsc_mod_ros.flow.blocks.merging import merge_clusters
from gsc_mod_ros.flow.blocks.prefilter import prefilter_vectors
from gsc_mod_ros.flow.config import FlowConfig
from gsc_mod_ros.flow.mask import render_mask
from gsc_mod_ros.flow.scoring import ClusterScorer
from gsc_mod_ros.flow.vectors import FlowSource
from gsc_mod_ros.flow.working_image import WorkingImage
from gsc_mod_ros.geometry.homography import rescale_homography
from gsc_mod_ros.kernels.cell_boxes import mark_cells
from gsc_mod_ros.motion import MotionPriors
from gsc_mod_ros.tracking import Tracker

_SETTLING_US = 500_000  # A shaking camera passes through rest, so it counts as moving for this long afterwards.


class ClusteringSystem:
    """Processes an unbroken run of input of one type and size."""

    def __init__(self, source: FlowSource, working: WorkingImage, tracker: Tracker, priors: MotionPriors) -> None:
        self._source, self._working, self._tracker, self._priors = source, working, tracker, priors
        self._scorer = ClusterScorer(working, source)
        self._moved_us: int | None = None

    def process(self, stamp_us: int, elapsed_s: float, config: FlowConfig) -> Result:
        """Return the result for the input that the source has loaded, `elapsed_s` after the last one."""
        source, working, tracker = self._source, self._working, self._tracker
        priors = self._priors.predict(stamp_us, elapsed_s, working.size, working.inverse_scale, config.camera)
        ego_motion = source.register(priors, config)
        homography = ego_motion.homography
        tracker.settings = config.get_tracker_settings(working.scale)
        predictions = tracker.predict(
            stamp_us, None if homography is None else rescale_homography(homography, working.scale)
        )
        if not ego_motion.is_understood:
            tracks = tracker.update((), working.input_size)[0]
            return Result(stamp_us, Status.CAMERA_MOTION_NOT_UNDERSTOOD, tracks, working.input_size, camera_moving=True)
        self._priors.check(homography)

        previous = working.convert_predictions(predictions, config.tracking.coast_s)
        occupied = mark_cells(previous, working.cell_shape)
        vectors, silhouettes = source.measure(elapsed_s, occupied, config)  # With 2.7, temporal vectors.
        vectors = prefilter_vectors(vectors, previous, config.prefilter)  # 2.1
        labels = label_vectors(vectors, config.labelling)  # 2.2
        table = cluster_vectors(vectors, labels)  # 2.3
        clusters, owners = merge_clusters(table, config.merge, config.clustering)  # 2.4
        detections = self._scorer.score_clusters(clusters, ego_motion, elapsed_s)
        tracks, ids = tracker.update(detections, working.input_size)  # 2.5 temporal clustering, 2.6 smoothing, 2.8

        source.learn(self._scorer.learn(tracker.outcomes, elapsed_s), elapsed_s, config)
        if homography is not None:
            self._moved_us = stamp_us
        is_moving = self._moved_us is not None and stamp_us - self._moved_us < _SETTLING_US
        renderer = partial(render_mask, working, silhouettes, vectors, labels, owners, clusters, ids, tracks)
        return Result(stamp_us, Status.OK, tracks, working.input_size, is_moving, renderer)
