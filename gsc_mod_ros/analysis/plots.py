"""Plots of a track table and its summary. matplotlib is optional, so it is imported only when it is needed."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gsc_mod_ros.analysis.summary import Summary
from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.core.tracks import State
from gsc_mod_ros.counting.boundaries import Line
from gsc_mod_ros.drawing import get_track_colour
from gsc_mod_ros.io.outputs import replace_file_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SUFFIXES = '.png', '.svg', '.pdf'
_MAX_LEGEND_ENTRIES = 12


@contextmanager
def open_plot_writer(path: Path) -> Iterator[Callable[[Figure], None]]:
    """Yield a function that saves a figure. An invalid name or a missing matplotlib is reported on entry."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f'the name of a plot must end in one of {", ".join(_SUFFIXES)}: {path}')
    if not importlib.util.find_spec('matplotlib'):
        raise InputError('plots need the package matplotlib: run pip install matplotlib')
    with replace_file_atomically(path) as partial:
        yield lambda figure: figure.savefig(partial, dpi=120)


def create_figure(size_inches: tuple[float, float]) -> Figure:
    """Return a figure that needs no display."""
    from matplotlib.figure import Figure

    return Figure(figsize=size_inches, constrained_layout=True)


def plot_report(columns: Mapping[str, np.ndarray], summary: Summary, background: np.ndarray | None) -> Figure:
    """Return a figure with the trajectories, the cumulative counts and a histogram of speeds."""
    figure = create_figure((12, 6))
    grid = figure.add_gridspec(2, 2, width_ratios=(5, 3))
    plot_trajectories(figure.add_subplot(grid[:, 0]), columns, summary, background)
    _plot_counts(figure.add_subplot(grid[0, 1]), summary)
    _plot_speeds(figure.add_subplot(grid[1, 1]), summary)
    return figure


def plot_trajectories(
    axes: Axes, columns: Mapping[str, np.ndarray], summary: Summary, background: np.ndarray | None
) -> None:
    """Draw the box centres of each track, with a dot at its end, and the lines and zones, in image coordinates."""
    from matplotlib.collections import LineCollection

    width, height = summary['width'], summary['height']
    image = np.zeros((1, 1), np.uint8) if background is None else background
    extent = 0, width, height, 0
    axes.imshow(image[..., ::-1] if image.ndim == 3 else image, cmap='gray', vmin=0, vmax=255, extent=extent)

    rows = np.flatnonzero(columns['state'] != State.COASTING)
    rows = rows[columns['id'][rows].argsort(kind='stable')]
    centres = np.column_stack([columns['x'] + columns['w'] / 2, columns['y'] + columns['h'] / 2])[rows]
    track_ids, starts = np.unique(columns['id'][rows], return_index=True)
    if len(rows):
        paths = np.split(centres, starts[1:])
        colours = [np.divide(get_track_colour(track_id)[::-1], 255) for track_id in track_ids.tolist()]
        axes.add_collection(LineCollection(paths, colors=colours, linewidths=1.2))
        end_x, end_y = np.transpose([path[-1] for path in paths])
        axes.scatter(end_x, end_y, s=10, color=colours)
    _plot_boundaries(axes, summary)
    title = f'Trajectories of {len(summary["tracks"])} tracks'
    axes.set(xlim=(0, width), ylim=(height, 0), xlabel='x (px)', ylabel='y (px)', title=title)


def _plot_boundaries(axes: Axes, summary: Summary) -> None:
    size = summary['width'], summary['height']
    style = {'facecolor': 'white', 'alpha': 0.85, 'edgecolor': 'none', 'pad': 2}

    def add_label(text: str, point: np.ndarray) -> None:
        x, y = np.clip(point, np.multiply(size, (0.01, 0.05)), np.multiply(size, (0.7, 0.98)))
        axes.annotate(_escape_math(text), (x, y), (0, 6), textcoords='offset points', fontsize=8, bbox=style)

    for line in summary['lines']:
        points = np.array(line['points'])
        middle, normal = points.clip(0, size).mean(axis=0), np.array(Line(line['name'], line['points']).normal)
        axes.plot(*points.T, color='white')
        axes.arrow(*middle, *(0.03 * size[0] * normal), color='white', head_width=0.012 * size[0])
        add_label(f'{line["name"]}: {line["forward"]} forward, {line["backward"]} backward', points[0])
    for zone in summary['zones']:
        axes.fill(*np.transpose(zone['points']), facecolor=(1, 1, 1, 0.12), edgecolor='white', linestyle='--')
        add_label(f'{zone["name"]}: {zone["entries"]} entries', np.array(zone['points'][0]))


def _plot_counts(axes: Axes, summary: Summary) -> None:
    series = {
        f'{line["name"]} {direction}': [each['t'] for each in line['crossings'] if each['direction'] == direction]
        for line in summary['lines']
        for direction in ('forward', 'backward')
    } | {f'{zone["name"]} entries': [visit['t'] for visit in zone['visits']] for zone in summary['zones']}
    series = series or {'tracks': sorted(track['first_t'] for track in summary['tracks'])}
    first_t, last_t = summary['first_t'], summary['last_t']
    curves = [
        axes.step(np.subtract([first_t, *times, last_t], first_t), [*range(len(times) + 1), len(times)], where='post')[
            0
        ]
        for times in series.values()
    ]
    axes.legend(curves[:_MAX_LEGEND_ENTRIES], list(map(_escape_math, series))[:_MAX_LEGEND_ENTRIES], fontsize=8)
    axes.locator_params(axis='y', integer=True)
    axes.set(xlabel='time from the start (s)', ylabel='cumulative count', title='Counts')


def _plot_speeds(axes: Axes, summary: Summary) -> None:
    unit = 'm' if any(track['median_speed_m_s'] is not None for track in summary['tracks']) else 'px'
    speeds = [speed for track in summary['tracks'] if (speed := track[f'median_speed_{unit}_s']) is not None]
    axes.hist(speeds, bins=20, range=(0, 1.05 * max(speeds, default=0) or 1))
    axes.locator_params(axis='y', integer=True)
    axes.set(xlabel=f'median speed ({unit}/s)', ylabel='tracks', title='Speeds')


def _escape_math(text: str) -> str:
    """matplotlib would parse the text between two dollar signs as a formula."""
    return text.replace('$', r'\$')
