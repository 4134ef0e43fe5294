"""The stages between a frame and its silhouettes."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from gsc_mod_ros.flow.config import BackgroundConfig
from gsc_mod_ros.flow.frames.background import CONTRAST_THRESHOLD, BackgroundModel
from gsc_mod_ros.flow.silhouettes import label_silhouettes
from gsc_mod_ros.kernels.bitmap import close_bitmap, pack_mask
from gsc_mod_ros.kernels.components import find_components
from gsc_mod_ros.kernels.evidence import subtract_images
from gsc_mod_ros.kernels.planes import blur_planes, halve_frame
from gsc_mod_ros.kernels.quantile import compute_quantile
from gsc_mod_ros.motion.optical_flow import find_cell_origins
from gsc_mod_ros.simulation import textures

SCENERY = textures.make_clutter(np.random.default_rng(0), (320, 96)).astype(np.uint8).transpose(2, 0, 1)
NO_CELLS = np.zeros((24, 32), np.uint8)
ALL_CELLS = ~NO_CELLS
OBJECT_PIXELS = np.s_[40:60, 40:72]


def paint_runs(runs, shape):
    labels = np.zeros(shape, int)
    for y, start, stop, label in runs:
        labels[y, start:stop] = label + 1
    return labels


def crop_view(left=0, has_object=False):
    image = SCENERY[..., left : left + 128].copy()
    if has_object:
        image[(slice(None), *OBJECT_PIXELS)] = np.reshape((250, 0, 250), (3, 1, 1))
    return image


def compare_image(model, image, selected=ALL_CELLS):
    return model.compare(image, selected, NO_CELLS, NO_CELLS, BackgroundConfig())


def find_changes(model, image):
    return compare_image(model, image) >= CONTRAST_THRESHOLD


def learn_image(model, image, step_count, elapsed_s=0.2, memory_s=2.0):
    for _ in range(step_count):
        model.learn(image, compare_image(model, image), NO_CELLS, NO_CELLS, elapsed_s, memory_s)


@given(st.integers(0, 1000), st.floats(0.05, 1), st.sampled_from([32, 64, 144]))
def test_components_equal_those_of_scipy(seed, density, width):
    mask = np.random.default_rng(seed).random((20, width)) < density
    labels = paint_runs(find_components(pack_mask(mask * np.uint8(128))), mask.shape)
    assert np.array_equal(
        np.unique(labels[mask], return_inverse=True)[1] + 1, ndimage.label(mask, np.ones((3, 3)))[0][mask]
    )
    assert not labels[~mask].any()


@given(st.integers(0, 1000), st.integers(0, 3), st.sampled_from([32, 64, 144]))
def test_closing_equals_that_of_opencv(seed, radius_x, width):
    radius_y = radius_x + 1
    mask = (np.random.default_rng(seed).random((20, width)) < 0.08) * np.uint8(255)
    expected = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((2 * radius_y + 1, 2 * radius_x + 1), np.uint8))
    bitmap = pack_mask(mask)
    close_bitmap(bitmap, width, radius_x, radius_y)
    assert np.array_equal(bitmap, pack_mask(expected))


def test_difference_equals_that_of_opencv():
    image, other = np.random.default_rng(0).integers(5, 250, (2, 12, 16), np.uint8)
    difference, *extremes = subtract_images(image, other)
    assert np.array_equal(difference, cv2.absdiff(image, other))
    assert extremes == [difference.max(), image.min(), image.max()]


def test_halved_frame_agrees_with_opencv():
    frame = np.random.default_rng(0).integers(0, 256, (36, 88, 3), np.uint8)
    assert cv2.absdiff(np.dstack(halve_frame(frame)), cv2.resize(frame, (44, 18))).max() <= 1


def test_blur_agrees_with_opencv():
    planes = np.random.default_rng(0).integers(0, 256, (3, 36, 44), np.uint8)
    planes[:, :8, :8] = 255
    expected = cv2.GaussianBlur(planes.mean(axis=0), (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    assert np.abs(blur_planes(planes) - expected).max() < 1


@given(st.lists(st.integers(-5, 5), min_size=1), st.floats(0, 0.999))
def test_quantile_is_an_order_statistic(values, fraction):
    assert compute_quantile(np.float32(values), fraction) == sorted(values)[int(fraction * len(values))]


def test_silhouette_is_cut_at_a_neck_and_loses_its_shadow():
    mask = np.zeros((80, 128), np.uint8)
    mask[10:50, 10:25] = mask[10:50, 35:50] = mask[44:50, 10:90] = 255
    columns = paint_runs(label_silhouettes(mask, mask, reliability=1.0), mask.shape).max(axis=0)
    assert [np.flatnonzero(columns == label).tolist() for label in (2, 3)] == [[*range(10, 25)], [*range(35, 50)]]


def test_model_shows_an_object_and_not_a_change_of_exposure():
    model, expected = BackgroundModel(crop_view()), np.zeros((96, 128), bool)
    expected[OBJECT_PIXELS] = True
    assert np.array_equal(find_changes(model, (0.6 * crop_view(has_object=True)).astype(np.uint8)), expected)


def test_model_ignores_a_light_that_is_switched_on():
    assert not find_changes(BackgroundModel(crop_view() // 8), crop_view() // 8 * 8).any()


@pytest.mark.parametrize(('step_count', 'is_replaced'), [(0, True), (10, False)])
def test_model_keeps_only_what_it_has_seen_at_rest(step_count, is_replaced):
    model = BackgroundModel(crop_view(has_object=True))
    learn_image(model, crop_view(has_object=True), step_count)
    learn_image(model, crop_view(), 1)
    assert find_changes(model, crop_view()).any() != is_replaced


def test_only_the_tiles_of_selected_cells_have_contrast():
    selected, expected = NO_CELLS.copy(), np.zeros((96, 128), bool)
    selected[11, 13] = expected[44:48, 48:64] = 1
    assert np.array_equal(
        compare_image(BackgroundModel(crop_view()), crop_view(has_object=True), selected) > 0, expected
    )


@pytest.mark.parametrize(('elapsed_s', 'memory_s'), [(0.2, 0.1), (0.2, 2.0), (6.0, 600.0)])
def test_model_learns_a_faint_change_of_hue_at_any_memory(elapsed_s, memory_s):
    image = np.full((3, 96, 128), 100, np.uint8)
    model = BackgroundModel(image)
    image[0], image[2] = 102, 98
    assert compare_image(model, image).min() > CONTRAST_THRESHOLD / 4
    learn_image(model, image, 400, elapsed_s, memory_s)
    assert compare_image(model, image).max() < CONTRAST_THRESHOLD / 16


def test_edge_ratio_tells_an_object_from_a_ghost():
    edges, empty, occupied = (40, 40, 72, 60), crop_view(), crop_view(has_object=True)
    assert BackgroundModel(empty).measure_edge_ratio(occupied, *edges) > 1.5
    assert BackgroundModel(occupied).measure_edge_ratio(empty, *edges) < 1 / 1.5


def test_model_follows_a_pan_beyond_its_canvas():
    model, homography = BackgroundModel(crop_view()), np.array([[1.0, 0, -7], [0, 1, 0], [0, 0, 1]])
    for left in range(7, 190, 7):
        model.follow_camera(homography, find_cell_origins(homography, NO_CELLS.shape), crop_view(left))
        assert not find_changes(model, crop_view(left)).any()
