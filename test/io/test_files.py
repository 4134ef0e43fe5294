import importlib.util
import io
import json
import re
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.events import Events
from gsc_mod_ros.io.recordings import ReadOptions, open_recording
from gsc_mod_ros.io.recordings.summary import summarize_events, summarize_frames
from gsc_mod_ros.io.writers import open_video_writer, write_npz

TRAFFIC = 78_830, 41_257, 346, 260, 1589163147368868, 1589163149728813
EVT3 = 343_474, 125_183, 640, 480, 7139845, 9218023
PUBLISHED = {
    'traffic.aedat4': TRAFFIC,
    'traffic_dvs_msgs_mcap': TRAFFIC,
    'traffic_dvs_msgs_ros1.bag': TRAFFIC,
    'evt3_ros1.bag': EVT3,
    'evt3_sqlite': EVT3,
    'libcaer_cmp_mcap': (571_266, 211_043, 346, 260, 1744227144732712, 1744227145732708),
    'libcaer_sqlite': (334_331, 181_908, 640, 480, 1702309120762236, 1702309122762222),
    'mono_sqlite': (100, 50, 640, 480, 0, 99),
    'sparks_evt2.raw': (521_252, 185_861, 640, 480, 913716224, 913812095),
    'imx636_evt3.raw': (1_218_618, 553_295, 1280, 720, 11200224, 21968221),
    'imx636.dat': (1_218_618, 553_295, 1280, 720, 5856, 10773853),
    'driving_evt3.raw': (219_596, 115_532, 1280, 720, 11718656, pytest.approx(11727460, abs=10)),
    'slider_depth.txt': (50_000, 21_147, 240, 180, 3811, 174156),
    'tiny.hdf5': (17, 0, 146, 182, 0, 5748),
}


def skip_without_faery(name):
    if name.endswith('.aedat4'):
        pytest.importorskip('faery')


@pytest.mark.parametrize('name', PUBLISHED)
def test_real_files_match_their_published_statistics(data, name):
    skip_without_faery(name)
    recording = open_recording(data / 'formats' / name)
    chunks = list(recording.events())
    counts = sum(map(len, chunks)), sum(chunk.p.sum() for chunk in chunks)
    assert (*counts, chunks[0].width, chunks[0].height, chunks[0].t[0], chunks[-1].t[-1]) == PUBLISHED[name]
    assert recording.warnings == []


@pytest.mark.parametrize('name', ['traffic.aedat4', 'evt3_ros1.bag', 'sparks_evt2.raw', 'driving_evt3.raw'])
def test_truncated_real_files_are_read_up_to_the_truncation(data, tmp_path, to_rows, name):
    skip_without_faery(name)
    content = (data / 'formats' / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 4 * 2 + len(content) % 2 + 1])
    recording = open_recording(tmp_path / name)
    actual, expected = to_rows(recording.events()), to_rows(open_recording(data / 'formats' / name).events())
    assert len(actual) > 0.4 * len(expected)
    assert actual == expected[: len(actual)]
    assert 'truncated' in recording.warnings[0]


def make_table(events, order):
    return np.column_stack([events.t / 1e6 if name == 's' else getattr(events, name) for name in order])


LAYOUTS = {
    'rows.npy': lambda e: {'arr': make_table(e, 'txyp')},
    'columns.npy': lambda e: {'arr': np.ascontiguousarray(make_table(e, 'xysp').T)},
    'fortran.npy': lambda e: {'arr': np.asfortranarray(make_table(e, 'xypt'))},
    'records.npy': lambda e: {'arr': np.rec.fromarrays([e.x, e.y, e.p, e.t], names='x,y,p,t')},
    'named.npz': lambda e: {'timestamp': e.t / 1e6, 'xs': e.x, 'ys': e.y, 'polarity': 2 * e.p - 1, 'label': e.x},
    'one.npz': lambda e: {'event_data': make_table(e, 'xytp'), 'boxes': np.ones((3, 4))},
    'dsec.h5': lambda e: {f'events/{n}': getattr(e, n) for n in 'xyp'} | {'events/t': e.t - 900, 't_offset': 900},
    'mvsec.hdf5': lambda e: {'davis/left/events': make_table(e, 'xysp'), 'davis/left/pose': np.ones((3, 4))},
    'metavision.h5': lambda e: {'CD/events': np.rec.fromarrays([e.x, e.y, e.p, e.t], names='x,y,p,t')},
}


def save_arrays(path, arrays):
    if path.suffix in ('.npy', '.npz'):
        (np.save if path.suffix == '.npy' else np.savez_compressed)(path, **arrays)
        return
    with pytest.importorskip('h5py').File(path, 'w') as file:
        file.update(arrays)


@pytest.mark.parametrize('name', LAYOUTS)
def test_common_array_layouts(tmp_path, make_events, to_rows, name):
    events = make_events(70_000)
    save_arrays(tmp_path / name, LAYOUTS[name](events))
    chunks = list(open_recording(tmp_path / name).events())
    assert to_rows(chunks) == to_rows(events)
    assert [(chunk.width, chunk.height) for chunk in chunks] == [(346, 260)] * 2


def test_hdf5_has_event_and_frame_topics(tmp_path, make_events):
    frames = {'left/image_raw': np.ones((2, 6, 8), np.uint8), 'left/image_raw_ts': [0.5, 0.54]}
    save_arrays(tmp_path / 'a.h5', {'left/events': make_table(make_events(9), 'xysp'), **frames})
    recording = open_recording(tmp_path / 'a.h5')
    assert recording.choose().name == 'left/events'
    assert [(stamp_us, frame.shape) for stamp_us, frame in recording.frames()] == [(500_000, (6, 8)), (540_000, (6, 8))]


def test_written_npz_round_trips_with_its_size(tmp_path, make_events, to_rows):
    events = make_events(100, size=(1280, 720))
    write_npz(tmp_path / 'a.npz', [events[:30], events[30:]])
    assert np.array_equal(np.load(tmp_path / 'a.npz')['t'], events.t)
    (decoded,) = open_recording(tmp_path / 'a.npz').events()
    assert (to_rows(decoded), decoded.width, decoded.height) == (to_rows(events), 1280, 720)


def test_truncated_npy_is_read_up_to_the_truncation(tmp_path, make_events, to_rows):
    events, path = make_events(100), tmp_path / 'a.npy'
    np.save(path, make_table(events, 'txyp'))
    path.write_bytes(path.read_bytes()[:-40])
    recording = open_recording(path)
    assert to_rows(recording.events()) == to_rows(events[:98])
    assert 'truncated' in recording.warnings[0]


def test_dat_unwraps_time_and_keeps_events_after_an_outlier(tmp_path, to_rows):
    body = struct.pack('<6I', 2**32 - 1, 5 | 6 << 14, 2**32 - 1, 9000, 3, 7 | 1 << 28)
    (tmp_path / 'a.dat').write_bytes(b'% Height 240\n% Width 304\n\x0c\x08' + body)
    expected = [(2**32 - 1, 5, 6, False), (2**32 - 1, 9000, 0, False), (2**32 + 3, 7, 0, True)]
    assert to_rows(open_recording(tmp_path / 'a.dat').events()) == expected


def make_npy_header(descr, shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {'descr': descr, 'fortran_order': False, 'shape': shape})
    return file.getvalue() + bytes(64)


INVALID_FILES = {
    'a.xyz': (b'hello', 'unknown format; give a ROS bag'),
    'empty.mp4': (b'', 'empty'),
    'a.mp4': (b'hello' * 99, 'not a video'),
    'a.npz': (b'PK\x03\x04', 'truncated'),
    'oversized.npy': (make_npy_header('<i8', (10**15, 4)), 'the limit'),
    'pickled.npy': (make_npy_header([(name, '|O') for name in 'txyp'], (5,)), 'pickled'),
    'oversized.raw': (b'% evt 3.0\n% geometry 99999x99999\n\x00\x80', 'the limit'),
    'evt4.raw': (b'% evt 4.0\n\x00\x80', 'EVT4'),
    'a.csv': ('t,x,y,p\n1,2,3,1'.encode('utf-16'), 'UTF-8'),
}


@pytest.mark.parametrize('name', INVALID_FILES)
def test_invalid_file_error_names_the_cause(tmp_path, name):
    (tmp_path / name).write_bytes(INVALID_FILES[name][0])
    with pytest.raises(InputError, match=INVALID_FILES[name][1]):
        list(open_recording(tmp_path / name).events())


def test_video_timestamps_fps_option_and_truncation_warning(tmp_path):
    path = tmp_path / 'a.avi'
    with open_video_writer(path, 25) as write:
        for seed in range(20):
            write(np.random.default_rng(seed).integers(0, 255, (48, 64, 3), np.uint8))
    for options, period_us in (ReadOptions(), 40_000), (ReadOptions(fps=10), 100_000):
        recording = open_recording(path, options)
        assert np.diff([stamp_us for stamp_us, _ in recording.frames()]).tolist() == [period_us] * 19
        assert recording.warnings == []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = open_recording(path)
    assert 5 < len(list(recording.frames())) < 15
    assert 'truncated' in recording.warnings[0]


def test_images_are_sorted_naturally_and_a_corrupt_one_keeps_its_index(tmp_path):
    for number in 8, 10, 11:
        cv2.imwrite(str(tmp_path / f'f{number}.png'), np.full((4, 4), number, np.uint8))
    (tmp_path / 'f9.jpg').write_bytes(b'junk')
    recording = open_recording(tmp_path, ReadOptions(fps=10))
    actual = [(m.number, m.time_ns // 10**8, m.content.content[0, 0]) for m in recording.read(recording.topics)]
    assert actual == [(1, 0, 8), (3, 2, 10), (4, 3, 11)]
    assert 'f9.jpg' in recording.warnings[0]


def test_image_names_with_unix_time_give_the_timestamps(tmp_path):
    for name in '1403636579763555584', '1403636579813555456':
        cv2.imwrite(str(tmp_path / f'{name}.png'), np.zeros((4, 4), np.uint8))
    assert [stamp_us for stamp_us, _ in open_recording(tmp_path).frames()] == [1403636579763555, 1403636579813555]


def test_truncated_hdf5_is_read_up_to_the_truncation(tmp_path, make_events, to_rows):
    events, path = make_events(5000), tmp_path / 'a.h5'
    save_arrays(path, {'events': make_table(events, 'txyp')})
    path.write_bytes(path.read_bytes()[: -1000 * 32])
    recording = open_recording(path)
    actual = to_rows(recording.events())
    assert len(actual) >= 2000
    assert actual == to_rows(events[: len(actual)])
    assert 'truncated' in recording.warnings[0]


@pytest.mark.parametrize('name', ['sparks_evt2.raw', 'imx636_evt3.raw', 'imx636.dat'])
def test_prophesee_files_agree_with_faery(data, name):
    expected = np.concatenate(list(pytest.importorskip('faery').events_stream_from_file(data / 'formats' / name)))
    actual = Events.concatenate(list(open_recording(data / 'formats' / name).events()))
    assert np.array_equal(
        [actual.t, actual.x, actual.y, actual.p], [expected[field] for field in ('t', 'x', 'y', 'on')]
    )


def test_evt2_unwraps_time_and_keeps_events_after_an_outlier(tmp_path, to_rows):
    words = 7, 0x8FFFFFFF, 1 << 28 | 3 << 22 | 5 << 11 | 6, 2000 << 11, 0xA0000000, 0x80000000, 9
    (tmp_path / 'a.raw').write_bytes(b'% format EVT2;height=480;width=640\n% end\n' + struct.pack('<7I', *words))
    expected = [(2**34 - 61, 5, 6, True), (2**34 - 64, 2000, 0, False), (2**34, 0, 9, False)]
    assert to_rows(open_recording(tmp_path / 'a.raw').events()) == expected


def test_manual_example_reports_the_last_window(tmp_path, monkeypatch, make_events):
    manual = (Path(__file__).parents[2] / 'docs/recordings.md').read_text()
    events, namespace = make_events(5000, span_us=120_000), {}
    (tmp_path / 'scene').mkdir()
    write_npz(tmp_path / 'scene/events.npz', [events])
    monkeypatch.chdir(tmp_path)
    exec(re.search(r'```python\n(.*?)```', manual, re.DOTALL)[1], namespace)
    assert namespace['results'][-1].stamp_us >= events.t[-1]


def test_user_files_match_their_expected_statistics(data):
    pytest.importorskip('av')
    for name, expected in json.loads((data / 'user-files/expected.json').read_text()).items():
        if name.endswith('.es') and not importlib.util.find_spec('faery'):
            continue
        recording = open_recording(data / 'user-files' / name)
        topic = recording.choose()
        actual = (summarize_events if topic.kind == 'events' else summarize_frames)(recording.read([topic]))
        actual['warnings'] = len(recording.warnings)
        for key in expected.keys() - {'track_count'}:
            assert np.min(expected[key]) <= actual[key] <= np.max(expected[key]), (name, key)


@pytest.mark.parametrize('name', ['davis346_v2.aedat', 'davis346_v31.aedat', 'matlab_v5.mat', 'v2e_off_4294967295.h5'])
def test_user_files_of_one_scene_have_the_same_axes(data, to_rows, name):
    expected = to_rows(open_recording(data / 'user-files/events.txt.gz').events())
    assert to_rows(open_recording(data / 'user-files' / name).events()) == expected


def test_released_result_bag_opens(data):
    recording = open_recording(data / 'release-ad27f10/results.mcap')
    assert any(topic.type_name == 'gsc_mod_ros/msg/TrackArray' and topic.message_count for topic in recording.topics)
