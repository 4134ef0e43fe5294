"""Each of the paper's blocks, on a small table of vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.flow.blocks.clustering import cluster_vectors, label_vectors
from gsc_mod_ros.flow.blocks.merging import COHERENCE, EDGES, merge_clusters
from gsc_mod_ros.flow.blocks.prefilter import prefilter_vectors
from gsc_mod_ros.flow.blocks.temporal_vectors import TemporalVectors
from gsc_mod_ros.flow.config import ClusteringConfig, LabellingConfig, MergeConfig, PrefilterConfig
from gsc_mod_ros.kernels.labelling import collect_vectors

MIN_SPEED = 2.0


def make_vectors(*patches, contrast=0, one_silhouette=False):
    """Each patch is a box on the 4 px grid and its velocity."""
    runs, velocity = [], np.zeros((20, 30, 2), np.float32)
    for index, ((x, y, w, h), patch_velocity) in enumerate(patches, 1):
        runs += [(row, x, x + w, 1 if one_silhouette else index) for row in range(y, y + h)]
        velocity[y // 4 : (y + h) // 4, x // 4 : (x + w) // 4] = patch_velocity
    significance = np.linalg.norm(velocity, axis=2) / np.float32(MIN_SPEED)
    runs = np.array(sorted(runs, key=lambda run: (run[3], *run)), np.int32)
    return collect_vectors(runs, np.full((80, 120), contrast, np.uint8), velocity, significance)


def find_clusters(vectors, **limits):
    table = cluster_vectors(vectors, label_vectors(vectors, LabellingConfig()))
    return merge_clusters(table, MergeConfig(), ClusteringConfig(**limits))[0]


def find_boxes(vectors, **limits):
    return sorted(Box.from_edges(*cluster[EDGES]) for cluster in find_clusters(vectors, **limits))


@pytest.mark.parametrize(
    ('mode', 'velocity', 'contrast', 'expected_count'),
    [
        ('smart', (30, 0), 0, 8),
        ('smart', (1, 0), 0, 4),
        ('smart', (-1, 0), 0, 0),
        ('smart', (0, 0), 255, 8),
        ('brute_force', (1, 0), 255, 0),
    ],
)
def test_prefilter_keeps_short_vectors_only_with_support(mode, velocity, contrast, expected_count):
    vectors = make_vectors(((8, 8, 8, 8), velocity), ((60, 8, 8, 8), velocity), contrast=contrast)
    previous = [(0, 0, 20, 20, 30, 0)]
    assert len(prefilter_vectors(vectors, previous, PrefilterConfig(mode=mode))) == expected_count


@pytest.mark.parametrize(
    ('x', 'velocity', 'expected_count'), [(16, (30, 5), 1), (24, (30, 0), 2), (16, (90, 0), 2), (16, (0, 30), 2)]
)
def test_labelling_links_by_distance_modulus_and_orientation(x, velocity, expected_count):
    vectors = make_vectors(((8, 8, 8, 8), (30, 0)), ((x, 8, 8, 8), velocity), one_silhouette=True)
    assert len(set(label_vectors(vectors, LabellingConfig()))) == expected_count


@given(st.integers(0, 1000))
def test_labels_equal_connected_components(seed):
    from scipy import ndimage

    cells = np.random.default_rng(seed).random((20, 30)) < 0.55
    patches = [((4 * column, 4 * row, 4, 4), (30, 0)) for row, column in np.argwhere(cells)]
    labels = label_vectors(make_vectors(*patches, one_silhouette=True), LabellingConfig())
    assert labels.tolist() == (ndimage.label(cells)[0][cells] - 1).tolist()


def test_cluster_orientation_has_no_seam_at_180_degrees():
    vectors = make_vectors(((8, 8, 8, 8), (-30, 1)), ((16, 8, 8, 8), (-30, -1)), one_silhouette=True)
    (cluster,) = find_clusters(vectors)
    assert [*cluster[EDGES], *cluster[9:11]] == pytest.approx([8, 8, 24, 16, -30, 0])


@pytest.mark.parametrize(('signs', 'expected'), [((1, 1, 1, 1), 1), ((-3, -1, 1, 3), 1), ((1, -1, -1, 1), 0)])
def test_coherence_counts_translation_and_expansion(signs, expected):
    patches = [((8 + 16 * index, 8, 16, 4), (4 * sign, 0)) for index, sign in enumerate(signs)]
    (cluster,) = find_clusters(make_vectors(*patches, one_silhouette=True))
    assert cluster[COHERENCE] == pytest.approx(expected, abs=0.15)


def test_small_clusters_are_extended_or_dropped():
    vectors = make_vectors(((8, 8, 4, 4), (30, 0)))
    assert find_boxes(vectors, min_width_px=10) == [Box(5, 8, 10, 4)]
    assert find_boxes(vectors, min_vectors=2) == []


@pytest.mark.parametrize(('y', 'velocity', 'expected_count'), [(28, (30, 0), 1), (36, (30, 0), 2), (28, (-30, 0), 2)])
def test_merging_needs_a_small_gap_and_one_orientation(y, velocity, expected_count):
    assert len(find_boxes(make_vectors(((8, 8, 16, 16), (30, 0)), ((8, y, 16, 16), velocity)))) == expected_count


@pytest.mark.parametrize(('width', 'expected_count'), [(4, 1), (32, 2)])
def test_part_of_a_silhouette_that_goes_another_way_is_an_object_only_if_large(width, expected_count):
    vectors = make_vectors(((8, 8, 32, 32), (30, 0)), ((40, 8, width, 32), (-30, 0)), one_silhouette=True)
    assert len(find_boxes(vectors)) == expected_count


def test_temporal_vectors_move_at_constant_speed_until_they_expire():
    block, is_moving, nothing = TemporalVectors(), np.ones((20, 30), bool), np.zeros((0, 2), np.float32)
    block.extend(np.float32([[10, 10]]), np.float32([[100, 0]]), None, 0.1)
    carried = []
    for _ in range(3):
        block.retain(np.tile(np.float32([100, 0]), (20, 30, 1)), is_moving, carry_s=0.15)
        carried.append(block.extend(nothing, nothing, None, 0.1)[0].tolist())
    assert carried == [[[20, 10]], [[30, 10]], []]
