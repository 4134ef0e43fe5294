"""The labelled event sequences of the benchmarks: recorded, emulated from labelled video, and generated."""

from __future__ import annotations

import dataclasses
import itertools
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import pair_with_labels
from gsc_mod_ros.core.tracks import Result
from gsc_mod_ros.evaluation.labels import Labels, write_labels
from gsc_mod_ros.evaluation.metrics import FrameBoxes
from gsc_mod_ros.events import EventConfig, EventDetector, Events
from gsc_mod_ros.io.recordings import open_recording
from gsc_mod_ros.simulation.scenes import make_scene
from gsc_mod_ros.simulation.sensor import EventSensor

RECORDED = 'traffic', 'inbound', 'campus', 'highway', 'pets'
GENERATED = 'road', 'cross_traffic', 'sliding', 'stripes', 'many'
# Video, frames, scale and noise in Hz/px. No constant was fitted to these frames.
HELD_OUT = (
    ('pets09-s2l1', 400, 470, 0.7, 0.2),
    ('cdnet-highway', 1400, 1640, 1.0, 0.3),
)
WINDOW_US = 33_000
DELAYS_US = 0, 11_000, 22_000
STEP_S = 0.012  # between the images that the emulated sensor sees


@dataclass(frozen=True)
class EventSequence:
    name: str
    events: Events
    labels: Labels

    def pair_with_results(self, results: Iterable[Result]) -> list[FrameBoxes]:
        return pair_with_labels(self.labels, results)

    def select_frames(self, count: int) -> Iterator[tuple[int, EventSequence]]:
        """Evenly spread labelled frames: the stamp of each, and the sequence with only that frame scored."""
        info = self.labels.info
        for frame in np.linspace(info.first, info.last, count + 2)[1:-1].astype(int).tolist():
            labels = dataclasses.replace(self.labels, info=dataclasses.replace(info, first=frame, last=frame))
            yield round((info.t0 + (frame - 1) / info.fps) * 1e6), dataclasses.replace(self, labels=labels)

    def skip_start(self, delay_us: int) -> EventSequence:
        """Without the first events, so that the windows fall differently."""
        return dataclasses.replace(self, events=self.events[self.events.t >= self.events.t[0] + delay_us])

    def drop_half(self) -> EventSequence:
        return dataclasses.replace(self, events=self.events[np.random.default_rng(0).random(len(self.events)) < 0.5])

    def add_noise(self, rate_hz: float = 1.0) -> EventSequence:
        events, random = self.events, np.random.default_rng(0)
        first, last, size = events.t[0], events.t[-1], (events.width, events.height)
        count = round(rate_hz * size[0] * size[1] * (last - first) * 1e-6)
        noise = Events.of(*random.integers((first, 0, 0, 0), (last, *size, 2), (count, 4)).T, *size)
        both = Events.concatenate([events, noise])
        return dataclasses.replace(self, events=both[both.t.argsort(kind='stable')])


def split_windows(events: Events) -> Iterator[tuple[int, Events]]:
    """Yield the end time and the events of each whole window."""
    stamps_us = np.arange(events.t[0], events.t[-1], WINDOW_US)
    for end_us, bounds in zip(
        stamps_us[1:].tolist(), itertools.pairwise(events.t.searchsorted(stamps_us)), strict=True
    ):
        yield end_us, events[slice(*bounds)]


def run_detector(events: Events, config: EventConfig | None = None) -> list[Result]:
    return list(process_chunks([events], config))


def process_chunks(chunks: Iterable[Events], config: EventConfig | None = None) -> Iterator[Result]:
    detector = EventDetector(config)
    for chunk in chunks:
        yield from detector.update(chunk)
    yield from detector.flush()


def load_standard_sequences(data: Path | None) -> list[EventSequence]:
    """The five recordings or, without them, generated scenes."""
    return [load_sequence(data, name) for name in RECORDED] if data else [generate_sequence(name) for name in GENERATED]


def load_sequence(data: Path, name: str, group: str = 'events') -> EventSequence:
    directory = data / group / name
    return EventSequence(
        name, Events.concatenate(list(open_recording(directory / 'events.npz').events())), Labels.read(directory)
    )


def generate_sequence(name: str, **changes: object) -> EventSequence:
    scene = make_scene(name, seed=200, noise_hz=1, hot_pixels=10, **changes)
    with tempfile.TemporaryDirectory() as directory:
        write_labels(Path(directory), scene, fps=30)
        return EventSequence(name, Events.concatenate(list(scene.render_events())), Labels.read(Path(directory)))


def emulate_sequence(data: Path, video: str, first: int, last: int, scale: float, noise_hz: float) -> EventSequence:
    """What an event camera would have seen of frames `first` to `last` of a labelled video."""
    labels = Labels.read(data / 'video' / video)
    period_s = 1 / labels.info.fps
    frames = itertools.islice(_read_grey_frames(next((data / 'video' / video).glob('video.*')), scale), first - 1, last)
    images = _interpolate_frames(frames, steps := round(period_s / STEP_S))
    sensor = EventSensor(next(images), noise_hz, hot_pixels=5, seed=first)
    chunks = [
        sensor.generate_events(image, round(step * period_s / steps * 1e6)) for step, image in enumerate(images, 1)
    ]
    truth, ignored = (
        {frame - first + 1: rows * (1, scale, scale, scale, scale) for frame, rows in boxes.items()}
        for boxes in (labels.truth, labels.ignored)
    )
    info = dataclasses.replace(labels.info, first=4, last=last - first, t0=0.0)
    return EventSequence(f'{video} {first}-{last}', Events.concatenate(chunks), Labels(truth, ignored, info))


def _read_grey_frames(path: Path, scale: float) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        yield cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _interpolate_frames(frames: Iterable[np.ndarray], steps: int) -> Iterator[np.ndarray]:
    """`steps` images for each frame, slid towards the next along the optical flow."""
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    dis.setFinestScale(1)
    for before, after in itertools.pairwise(frames):
        flow, grid = dis.calc(before, after, None), np.dstack(np.indices(before.shape, np.float32)[::-1])
        for phase in (step / steps for step in range(steps)):
            early, late = (
                cv2.remap(
                    frame.astype(np.float32), grid + flow * by, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
                )
                for frame, by in ((before, -phase), (after, 1 - phase))
            )
            yield cv2.addWeighted(early, 1 - phase, late, phase, 0)
