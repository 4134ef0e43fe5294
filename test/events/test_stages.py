"""Each stage of the real-time method on its own."""

import numpy as np
import pytest
import scipy.linalg

from gsc_mod_ros.events import Events
from gsc_mod_ros.events.block_matching import BlockMatcher
from gsc_mod_ros.events.cells import CellGrid
from gsc_mod_ros.events.clustering import EventClusterer
from gsc_mod_ros.events.clusters import Clusters, Identity
from gsc_mod_ros.events.evidence import Conditions, make_detections
from gsc_mod_ros.events.foreground import DenoiseConfig, ForegroundDetector
from gsc_mod_ros.events.look_back import retain_samples, trim_trails
from gsc_mod_ros.events.occupancy import Occupancy
from gsc_mod_ros.events.partition import Partitioner
from gsc_mod_ros.events.scenery import SceneryDetector
from gsc_mod_ros.events.windows import Window
from gsc_mod_ros.kernels import event_cut
from gsc_mod_ros.kernels.event_features import measure_necks
from gsc_mod_ros.kernels.event_samples import measure_axes

SIZE, SHAPE = (200, 160), (80, 100)
WINDOW = Window(0, 33_000, SIZE, False)


def fill_grid(t, x, y, p, window=WINDOW):
    grid = CellGrid(SIZE, 2)
    grid.add_events(Events.of(t, x, y, p, *SIZE), window)
    grid.close_window(window)
    return grid


def make_clusters(t, x, y, p, split_x=np.inf):
    """Return the events' cells as one cluster, or as two divided at `split_x`, and a matcher that holds their image."""
    grid = fill_grid(t, x, y, p)
    samples = EventClusterer(grid).find_components(np.ones(SHAPE, np.uint8), WINDOW).samples.copy()
    matcher = BlockMatcher(SHAPE, 2)
    for _ in range(2):
        matcher.add_image(grid.polarities, 0.033)
    labels = (samples[:, 0] > split_x).astype(np.int32)
    return Clusters(samples, labels, [Identity(), Identity()], np.zeros((2, 2)), 0.0), matcher


def fill_rectangles(*rectangles):
    """Return t, x, y and p of one event of random time and polarity in each pixel of the rectangles."""
    x, y = np.hstack([np.mgrid[x : x + w, y : y + h].reshape(2, -1) for x, y, w, h in rectangles])
    random = np.random.default_rng(0)
    return random.integers(0, 33_000, len(x)), x, y, random.integers(0, 2, len(x))


def find_foregrounds(rates, window_count, config):
    """Return a foreground detector, and its masks of windows with Poisson counts."""
    random, grid, masks = np.random.default_rng(0), CellGrid(SIZE, 2), []
    detector = ForegroundDetector(grid)
    for _ in range(window_count):
        grid.counts[:] = random.poisson(rates)
        masks.append(detector.find_foreground(Occupancy(grid), 0.033, config))
    return detector, masks


def test_pixel_counts_once_in_a_window():
    grid = fill_grid([0, 10, 20, 30], [4, 4, 4, 5], [6, 6, 6, 7], [1, 1, 1, 0])
    assert (grid.counts[3, 2], grid.polarities[3, 2], grid.counts.sum()) == (2, 2, 2)


@pytest.mark.parametrize(('frequency_hz', 'is_removed'), [(100, True), (120, True), (40, False), (400, False)])
def test_flicker_filter_removes_only_mains_frequencies(frequency_hz, is_removed):
    t = np.arange(40) * 1e6 / (2 * frequency_hz)
    grid = fill_grid(t[:20], [0] * 20, [0] * 20, np.arange(20) % 2)
    grid.start_window(1)
    grid.add_events(Events.of(t[20:], [0] * 20, [0] * 20, np.arange(20) % 2, *SIZE), WINDOW)
    grid.close_window(WINDOW)
    assert (grid.counts.sum() == 0) == is_removed


@pytest.mark.parametrize('seed', range(3))
def test_flicker_filter_keeps_the_net_change_of_brightness(seed):
    levels = np.random.default_rng(seed).integers(0, 2, 200) + 4 * (np.arange(200) % 2) + np.arange(200) // 10
    steps = np.diff(levels)
    t, p = (np.repeat(column, abs(steps)) for column in (np.arange(199) * 4167, steps > 0))
    grid = fill_grid(t, 0 * t, 0 * t, p)
    assert grid.polarities.sum() == pytest.approx(levels[-1] - levels[0], abs=4)


@pytest.mark.parametrize('row', [0, 37, 159])
def test_one_pixel_that_starts_to_flicker_is_found_by_the_probe_rows(row):
    grid, counts = CellGrid(SIZE, 2), []
    for index in range(80):
        window, phases = Window(33_000 * index, 33_000 * (index + 1), SIZE, False), np.arange(40, 600)
        phases = phases[(window.start_us <= 5000 * phases) & (5000 * phases < window.end_us)]
        grid.add_events(Events.of(5000 * phases, 0 * phases, 0 * phases + row, phases % 2, *SIZE), window)
        grid.close_window(window)
        grid.start_window(1)
        counts.append(grid.counts.sum())
    assert sum(counts[-8:]) == 0


@pytest.mark.parametrize('cell_px', [1, 2, 5, 15])
def test_samples_have_the_extent_and_mean_age_of_their_events(cell_px):
    random, grid = np.random.default_rng(cell_px), CellGrid(SIZE, cell_px)
    y, x = np.divmod(random.choice(SIZE[0] * SIZE[1], 3000, replace=False), SIZE[0])
    t = random.integers(0, 33_000, len(x))
    grid.add_events(Events.of(t, x, y, t % 2, *SIZE), WINDOW)
    grid.close_window(WINDOW)
    samples = EventClusterer(grid).find_components(np.ones(grid.shape, np.uint8), WINDOW).samples
    assert samples[:, 4].sum() == len(x)
    for centre_x, centre_y, half_width, half_height, weight, polarity, age_s, _ in samples[::40]:
        is_inside = (x // cell_px == centre_x // cell_px) & (y // cell_px == centre_y // cell_px)
        assert (centre_x - half_width, centre_x + half_width) == (x[is_inside].min(), x[is_inside].max() + 1)
        assert (centre_y - half_height, centre_y + half_height) == (y[is_inside].min(), y[is_inside].max() + 1)
        assert (weight, polarity) == (is_inside.sum(), (t[is_inside] % 2 * 2 - 1).sum())
        assert age_s == pytest.approx(0.033 - t[is_inside].mean() * 1e-6, abs=5e-5)


@pytest.mark.parametrize('noise', [0.02, 0.3, 2.0])
def test_noise_estimate_ignores_objects(noise):
    rates = np.full(SHAPE, noise)
    rates[10:50, 20:60] += 3
    assert find_foregrounds(rates, 1, DenoiseConfig())[0].noise == pytest.approx(noise, rel=0.2)


@pytest.mark.parametrize(('noise', 'signal', 'side'), [(0.02, 3, 2), (2.0, 0.7, 20)])
def test_foreground_holds_a_small_or_faint_object_and_little_noise(noise, signal, side):
    rates = np.full(SHAPE, noise)
    rates[30 : 30 + side, 40 : 40 + side] += signal
    mask = find_foregrounds(rates, 8, DenoiseConfig(clutter_s=100))[1][-1]
    assert mask[rates > noise].mean() > 0.6
    assert mask[:, :30].mean() < 0.005


def test_stationary_activity_is_learnt_as_clutter():
    rates = np.full(SHAPE, 0.02)
    rates[30:40, 40:50] = 1
    masks = find_foregrounds(rates, 100, DenoiseConfig(clutter_s=0.3))[1]
    assert masks[0].sum() > 50 and masks[-1].sum() < 5


@pytest.mark.parametrize('shift', [(2, -1), (0, 3), (-3, -3)])
def test_block_matching_measures_a_shift(shift):
    t, x, y, p = fill_rectangles((60, 60, 40, 30))
    clusters, matcher = make_clusters(t, x, y, p)
    matcher.add_image(fill_grid(t, x - 2 * shift[0], y - 2 * shift[1], p).polarities, 0.033)
    matcher.add_image(fill_grid(t, x, y, p).polarities, 0.033)
    motion = matcher.measure_motions(clusters.samples, clusters.order, clusters.ranges[:1], np.zeros((1, 2)))[0]
    assert motion[:2] * 0.033 / 2 == pytest.approx(shift, abs=0.15)


@pytest.mark.parametrize('seed', range(3))
def test_fiedler_vector_equals_that_of_scipy(seed):
    graph, nodes = np.random.default_rng(seed).uniform(0.2, 1, (3, 100)), np.arange(100)
    graph[1] *= np.where(nodes % 10 == 3 + seed, 0.05, nodes % 10 < 9)
    graph[2] *= nodes < 90
    weights = np.diag(graph[1, :-1], 1) + np.diag(graph[2, :-10], 10)
    weights += weights.T
    expected = scipy.linalg.eigh(np.diag(weights.sum(axis=1)) - weights, np.diag(graph[0]))[1][:, 1]
    assert abs(np.corrcoef(event_cut.solve_fiedler_vectors(graph[None])[0], expected)[0, 1]) > 0.9999


@pytest.mark.parametrize('seed', range(5))
def test_cut_does_not_depend_on_the_sign_of_the_eigenvector(seed):
    clusters, _ = make_clusters(*fill_rectangles((20, 20, 50, 40)))
    vector, parts = (
        np.random.default_rng(seed).normal(size=(1, 100)),
        (clusters.samples, clusters.order, clusters.ranges[:1]),
    )
    labels = [event_cut.bisect_clusters(*parts, clusters.table, 2, sign * vector) for sign in (1, -1)]
    assert np.array_equal(*labels) and set(labels[0]) == {0, 1}


@pytest.mark.parametrize(('second', 'count'), [((56, 30, 26, 60), 2), ((20, 80, 30, 10), 1)])
def test_split_parts_two_objects_and_leaves_one(second, count):
    clusters, matcher = make_clusters(*fill_rectangles((20, 20, 30, 60), second))
    partitioner = Partitioner(matcher)
    for _ in range(2):
        partitioner.merge_clusters(clusters, 0.0)
        partitioner.split_clusters(clusters, 0.0)
    assert len(set(clusters.labels)) == count


@pytest.mark.parametrize(
    ('bridges', 'has_neck'), [([(30, 45, 20, 8)], True), ([(30, 20, 20, 4), (30, 76, 20, 4)], False)]
)
def test_touching_shapes_have_a_neck_and_a_hollow_outline_has_none(bridges, has_neck):
    clusters, _ = make_clusters(*fill_rectangles((10, 20, 20, 60), (50, 20, 20, 60), *bridges), split_x=40)
    neck = measure_necks(clusters.samples, clusters.order, clusters.ranges, clusters.table, 2, 1000)[0]
    assert neck < 0.3 if has_neck else neck > 0.7


@pytest.mark.parametrize('slope', [0, 0.4, -0.8])
def test_width_of_a_streak_does_not_depend_on_its_slant(slope):
    t, x, y, p = fill_rectangles((90, 20, 4, 60))
    clusters, _ = make_clusters(t, x + slope * (y - 50), y, p)
    assert measure_axes(clusters.samples, clusters.order, clusters.ranges[:1]).ravel() == pytest.approx(
        (4.5, 60), abs=1.5
    )


@pytest.mark.parametrize('pattern', ['moving', 'random', 'inverting', 'brightening'])
def test_only_a_pattern_that_follows_the_track_is_evidence(pattern):
    t, x, y, p = fill_rectangles((60, 60, 40, 30))
    p = p | (pattern == 'brightening')
    clusters, matcher = make_clusters(t, x, y, p)
    for lag in range(8, -1, -1):
        earlier = {'random': np.roll(p, 97 * lag), 'inverting': p ^ (lag > 3)}.get(pattern, p)
        matcher.add_image(fill_grid(t, x - 2 * lag, y, earlier).polarities, 0.033)
    clusters.identities[0], clusters.velocities[0] = Identity(1, 8, predicted_area=1200), (2 / 0.033, 0)
    detection = make_detections(clusters, matcher, Conditions(0.033))[0]
    assert detection.evidence > 0.2 if pattern == 'moving' else detection.evidence < 0


def test_light_cluster_beside_a_heavy_one_needs_more_travel_than_one_alone():
    factors = []
    for neighbour in (20, 20, 60, 60), (0, 0, 1, 1):
        clusters, matcher = make_clusters(*fill_rectangles(neighbour, (100, 40, 6, 6)), split_x=90)
        factors.append(make_detections(clusters, matcher, Conditions(0.033))[1].travel_factor)
    assert factors[0] > 10 and factors[1] == 1


def test_merge_joins_the_two_ends_of_a_plain_object():
    t, x, y, _ = fill_rectangles((20, 20, 4, 40), (80, 20, 4, 40))
    clusters, matcher = make_clusters(t, x, y, x > 50, split_x=50)
    Partitioner(matcher).merge_clusters(clusters, 0.0)
    assert len(set(clusters.labels)) == 1


@pytest.mark.parametrize('is_fast', [True, False])
def test_look_back_is_shortened_only_for_a_fast_object(is_fast):
    t, x, y, p = fill_rectangles((10, 40, 180, 16))
    clusters, matcher = make_clusters((x - 10) * 33_000 // 180 if is_fast else t, x, y, p)
    trim_trails(clusters, 0.033, matcher.stride, np.zeros((100 * matcher.stride, 3)))
    left, _, right, _ = clusters.table[0, :4]
    assert right > 180 and (right - left < 30) == is_fast
    assert clusters.identities[0].fast_velocity == (pytest.approx((180 / 0.033, 0), abs=300) if is_fast else None)


def test_sparse_cluster_keeps_more_of_its_past_than_a_dense_one():
    columns, fractions = fill_rectangles((20, 20, 80, 80)), []
    for step in (1, 301):
        clusters, _ = make_clusters(*(column[::step] for column in columns))
        samples = retain_samples(clusters, 0.033, 2)[0]
        assert len(samples) <= 251
        fractions.append(samples[:, 4].sum() / clusters.table[0, 4])
    assert fractions[0] < 0.1 and fractions[1] > 0.6


@pytest.mark.parametrize(('polarity', 'has_scenery'), [('edges', True), ('noise', False), ('flash', False)])
def test_scenery_is_edges_and_not_noise_or_a_flash(polarity, has_scenery):
    t, x, y, p = fill_rectangles((0, 0, *SIZE))
    grid = fill_grid(t, x, y, {'edges': x // 8 % 2, 'noise': p, 'flash': x >= 0}[polarity])
    coverage = SceneryDetector(grid).measure_coverage(None, Occupancy(grid))
    assert coverage > 0.8 if has_scenery else coverage < 0.1
