"""The tables of docs/benchmarks.md. Name modules to run only those: `python -m benchmarks event_speed nodes`."""

from __future__ import annotations

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.common import find_data_directory

LONG_RUNNING_SUFFIXES = '_ablations', '_comparison', 'batch', 'soak'  # These run only when they are named.
ACCURACY_SUFFIXES = 'splits', '_accuracy', '_comparison', '_ablations', 'counting'


def main() -> None:
    """Modules that measure accuracy run two at once. The others run one at a time."""
    if find_data_directory() is None:
        print('The labelled recordings are absent (see GSC_MOD_DATA), so these figures are for generated scenes.')
    names = sys.argv[1:] or [name for name in list_modules() if not name.endswith(LONG_RUNNING_SUFFIXES)]
    accuracy_names = [name for name in names if name.endswith(ACCURACY_SUFFIXES)]
    timed_names = [name for name in names if name not in accuracy_names]
    for worker_count, batch in ((2, accuracy_names), (1, timed_names)):
        with ThreadPoolExecutor(worker_count) as pool:
            for tables in pool.map(run_module, batch):
                print(tables, end='', flush=True)


def list_modules() -> list[str]:
    """Return the names of the executable modules of this package. `splits` is first, as the headline figures."""
    paths = Path(__file__).parent.glob('[a-z]*.py')
    names = [path.stem for path in paths if b"if __name__ == '__main__':" in path.read_bytes()]
    return sorted(names, key=lambda name: (name != 'splits', name))


def run_module(name: str) -> str:
    """Return the module's output. It runs in its own process, so that it shares no memory or threads with another."""
    start_s = time.monotonic()
    tables = subprocess.check_output([sys.executable, '-m', f'benchmarks.{name}'], text=True)
    print(f'{name} took {time.monotonic() - start_s:.0f} s', file=sys.stderr)
    return tables


if __name__ == '__main__':
    main()
