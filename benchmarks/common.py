"""Shared by the benchmarks: the data directory, CPU timing, scoring and tables."""

from __future__ import annotations

import os
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gsc_mod_ros.core.tracks import Result
from gsc_mod_ros.evaluation.labels import Labels
from gsc_mod_ros.evaluation.metrics import FrameBoxes

_ROOT = Path(__file__).resolve().parents[1]

Row = tuple[object, ...]
Workload = Callable[[], Iterable[object]]
"""Prepares a run and returns an iterable, whose exhaustion is what is timed."""


def find_data_directory() -> Path | None:
    """Return the directory of labelled recordings, or None. Their licences exclude them from this repository."""
    directory = Path(os.environ.get('GSC_MOD_DATA', _ROOT.parent / 'shared' / 'data'))
    return directory if directory.is_dir() else None


def measure_cpu_times(*workloads: Workload, round_count: int = 5) -> np.ndarray:
    """Run the workloads in turns, and return their CPU times in s, shape (len(workloads), round_count)."""
    times_s = np.empty((len(workloads), round_count))
    for round_index in range(round_count):
        for index, workload in enumerate(workloads):
            work, start_s = workload(), time.process_time()
            deque(work, maxlen=0)
            times_s[index, round_index] = time.process_time() - start_s
    return times_s


def format_spread(values: ArrayLike, decimals: int = 0) -> str:
    """Return the median of `values`, with the quartiles in brackets."""
    lower, median, upper = np.percentile(values, (25, 50, 75))
    return f'{median:.{decimals}f} ({lower:.{decimals}f}-{upper:.{decimals}f})'


def pair_with_labels(sequence: Path | Labels, results: Iterable[Result]) -> list[FrameBoxes]:
    """Pair `results` with the labels of each scored frame, through a CSV as `gsc-mod evaluate` does."""
    labels = sequence if isinstance(sequence, Labels) else Labels.read(sequence)
    with tempfile.NamedTemporaryFile('w', suffix='.csv') as file:
        file.write('t,frame,id,x,y,w,h\n')
        for frame, result in enumerate(results, 1):
            for track in result.tracks:
                print(f'{result.stamp_us / 1e6:.6f}', frame, track.id, *track.box, sep=',', file=file)
        file.flush()
        return list(labels.pair_with_tracks(Path(file.name)))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table. Floats get two decimals."""
    print(f'\n### {title}\n\n| {" | ".join(header)} |\n' + '|---' * len(header) + '|')
    for row in rows:
        cells = (f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in row)
        print(f'| {" | ".join(cells)} |', flush=True)
