import cv2
import numpy as np
import pytest

from gsc_mod_ros.kernels.patch_flow import refine_shifts, sample_flow
from gsc_mod_ros.kernels.warp import warp_image
from gsc_mod_ros.motion.optical_flow import build_pyramid, find_cell_origins, search_dis, search_patches

CELL_SHAPE = 32, 40
ALL_CELLS = np.full(CELL_SHAPE, 255, np.uint8)
NO_HINTS = np.zeros((*CELL_SHAPE, 2), np.float32)
INTERIOR = np.s_[6:-6, 6:-6]


def render_texture(dx=0.0, dy=0.0):
    """Return a sum of sinusoids, sampled exactly at an offset of (dx, dy) px."""
    random = np.random.default_rng(0)
    y, x = np.indices((128, 160))
    frequencies, angles, phases = np.geomspace(0.05, 0.8, 40), *random.uniform(0, 2 * np.pi, (2, 40))
    distances = (x + dx)[..., None] * np.cos(angles) + (y + dy)[..., None] * np.sin(angles)
    return cv2.convertScaleAbs(128 + 8 * np.sin(frequencies * distances + phases).sum(axis=2))


def compute_flow(shift, active=ALL_CELLS, hint=0.0, search=search_patches):
    current, previous = build_pyramid(render_texture(*shift)), build_pyramid(render_texture())
    return refine_shifts(
        current[0], previous[0], active, search(current, previous, active, NO_HINTS + np.float32(hint))
    )


@pytest.mark.parametrize('search', [search_patches, search_dis])
@pytest.mark.parametrize('shift', [(0.0, 0.0), (0.3, -0.2), (2.5, 1.25), (-11.4, 7.7)])
def test_flow_recovers_a_sub_pixel_shift(search, shift):
    offsets, weights = compute_flow(shift, search=search)
    assert np.quantile(np.linalg.norm(offsets[INTERIOR] - shift, axis=2), 0.9) < 0.15
    assert weights[INTERIOR].mean() > 0.85


def test_inactive_cells_have_no_flow():
    active = np.zeros(CELL_SHAPE, np.uint8)
    active[10:20, 10:20] = 255
    offsets, _ = compute_flow((2, 1), active)
    assert not offsets[active == 0].any()
    assert np.allclose(offsets[active > 0], (2, 1), atol=0.05)


def test_hint_extends_the_search_range():
    assert np.allclose(compute_flow((60, 0), hint=(60, 0))[0][:, 2:20], (60, 0), atol=0.05)


@pytest.mark.parametrize('hint', [np.nan, np.inf, -1e9, 500])
def test_hint_outside_the_image_is_ignored(hint):
    assert np.allclose(compute_flow((2, 1), hint=hint)[0][INTERIOR], (2, 1), atol=0.05)


def test_aperture_of_vertical_edges_keeps_only_x():
    level = build_pyramid(np.tile(128 + 100 * np.sin(np.arange(160) / 2), (128, 1)).astype(np.uint8))[0]
    samples = sample_flow(level, level, ALL_CELLS, NO_HINTS.astype(np.int16))
    assert len(samples) == ALL_CELLS.size
    assert np.allclose(samples[:, 4:], (1, 0, 0, 0), atol=0.07)


def test_cell_origins_follow_the_camera():
    translation = np.array([[1.0, 0, 8], [0, 1, -4], [0, 0, 1]])
    assert find_cell_origins(None, CELL_SHAPE)[3, 5] == pytest.approx((5, 3))
    assert find_cell_origins(translation, CELL_SHAPE)[3, 5] == pytest.approx((3, 4))


def test_warp_agrees_with_opencv_and_keeps_what_is_new():
    source, image = render_texture(), np.zeros((128, 160), np.uint8)
    homography = np.array([[1.01, 0.01, 9.3], [-0.01, 1.01, -0.6], [1e-5, 0, 1]])
    warp_image(source, find_cell_origins(homography, CELL_SHAPE), image)
    assert cv2.absdiff(image, cv2.warpPerspective(source, homography, (160, 128)))[8:-8, 24:-8].mean() < 0.7
    assert not image[:, :8].any()
