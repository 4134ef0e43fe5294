"""The event detector's speed through the library: against the paper's recipe, and as the job grows."""

from __future__ import annotations

import dataclasses
import tracemalloc
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain

from benchmarks.common import Row, find_data_directory, format_spread, measure_cpu_times, print_table
from benchmarks.event_peers import run_recipe
from benchmarks.event_sequences import EventSequence, load_standard_sequences, process_chunks, split_windows
from gsc_mod_ros.runtime.memory import keep_freed_memory
from gsc_mod_ros.runtime.threads import use_threads
from gsc_mod_ros.simulation.scenes import make_orbit_scene, make_scene
from tools.load import generate_dense_events

RECIPE_WINDOWS = 3
LAPS, LAP_S = 10, 1


def main() -> None:
    use_threads(1)
    keep_freed_memory()  # As the nodes and `gsc-mod detect` do.
    print_table(
        "Events, speed against the paper's recipe",
        ('Sequence', 'Recipe, ms a window', 'Default', 'Times the recipe'),
        map(_compare_with_recipe, load_standard_sequences(find_data_directory())),
    )
    print_table('Events, speed by input', ('Input', 'Mev/s in', 'Times real time'), _measure_inputs())
    print_table('Events, a longer stream', ('Seconds of data', 'Peak memory, MB'), _measure_lengths())


def _compare_with_recipe(sequence: EventSequence) -> Row:
    """The two take turns, so that a busy machine slows both."""
    windows = [events for _, events in split_windows(sequence.events)]
    sampled = iter(windows[len(windows) // (2 * RECIPE_WINDOWS) :: len(windows) // RECIPE_WINDOWS])
    recipe_s, own_s = measure_cpu_times(
        lambda: map(run_recipe, [next(sampled)]), lambda: process_chunks(windows), round_count=RECIPE_WINDOWS
    )
    own_s /= len(windows)
    return sequence.name, format_spread(1e3 * recipe_s), format_spread(1e3 * own_s, 2), format_spread(recipe_s / own_s)


def _measure_inputs() -> Iterator[Row]:
    inputs = {
        f'640×480, {count} objects': make_orbit_scene(count, (640, 480), duration_s=0.5).render_events()
        for count in (2, 50)
    }
    inputs |= {f'1280×720, cars at {rate} Mev/s': generate_dense_events(rate * 1e6, 0.4, 0) for rate in (1, 20)}
    for name, stream in inputs.items():
        chunks = list(stream)
        data_s = (chunks[-1].t[-1] - chunks[0].t[0]) * 1e-6
        cpu_s = measure_cpu_times(partial(process_chunks, chunks))
        yield name, sum(map(len, chunks)) / data_s * 1e-6, format_spread(data_s / cpu_s, 1)


def _measure_lengths() -> Iterator[Row]:
    scene = list(make_scene('road', seed=300, duration_s=LAP_S).render_events())
    laps = [[dataclasses.replace(chunk, t=chunk.t + n * LAP_S * 10**6) for chunk in scene] for n in range(LAPS)]
    for count in 1, LAPS:
        tracemalloc.start()
        deque(process_chunks(chain(*laps[:count])), maxlen=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield count * LAP_S, peak / 1e6


if __name__ == '__main__':
    main()
