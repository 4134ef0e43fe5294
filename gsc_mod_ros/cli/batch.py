"""`gsc-mod batch`: run `detect` on many recordings, on local processes or on a Dask cluster."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from gsc_mod_ros.cli import options
from gsc_mod_ros.cli.progress import open_progress_bar
from gsc_mod_ros.cli.terminal import escape_controls, print_message, print_warnings

if TYPE_CHECKING:
    from gsc_mod_ros.analysis.batch.job import BatchJob, JobOutcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('inputs', type=Path, nargs='+', metavar='INPUT', help='recordings, as for detect')
    parser.add_argument(
        '--output-directory',
        type=Path,
        required=True,
        metavar='DIR',
        help='gets a CSV and a summary for each input, and the combined table batch.csv',
    )
    executor = parser.add_mutually_exclusive_group()
    job_count = options.make_number_parser(1, 1024, int)
    executor.add_argument('--jobs', type=job_count, metavar='N', help='local processes; default: one for each core')
    executor.add_argument('--scheduler', metavar='ADDRESS', help='a running Dask scheduler, such as tcp://HOST:8786')
    options.add_reader_arguments(parser)
    options.add_detection_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from gsc_mod_ros.analysis.batch.executors import run_jobs
    from gsc_mod_ros.analysis.batch.report import TABLE_NAME, write_report
    from gsc_mod_ros.io.outputs import check_outputs

    logging.getLogger('distributed.client').disabled = True  # It logs a traceback for a failure that is reported here.
    jobs, table_path = _create_jobs(args), args.output_directory / TABLE_NAME
    check_outputs([table_path], [path for path in args.inputs + args.config if path.is_file()])
    args.output_directory.mkdir(parents=True, exist_ok=True)
    completed = run_jobs(jobs, args.jobs or _count_cores(), args.scheduler)
    outcomes_by_path: dict[Path, JobOutcome] = {}
    with closing(completed), open_progress_bar(len(jobs), 'inputs') as advance:
        for outcome in completed:
            outcomes_by_path[outcome.job.input_path] = outcome
            if outcome.error:
                path = str(outcome.job.input_path)
                print_message(outcome.error if outcome.error.startswith(path) else f'{path}: {outcome.error}')
            advance()
    outcomes = [outcomes_by_path[job.input_path] for job in jobs]
    write_report(table_path, outcomes)

    counts = Counter(outcome.status for outcome in outcomes)
    counts['with warnings'] = sum(bool(outcome.warnings) for outcome in outcomes)
    totals = ', '.join(f'{count} {status}' for status, count in counts.items() if count)
    print(escape_controls(f'{totals}; see {table_path}'), file=sys.stderr)
    return 1 if counts['failed'] else 0


def _create_jobs(args: argparse.Namespace) -> list[BatchJob]:
    """Parameters are resolved once, here, so that an invalid value stops the batch before any job starts."""
    from gsc_mod_ros.analysis.batch.job import BatchJob, BatchSettings
    from gsc_mod_ros.analysis.parameters import make_paths_absolute, resolve_parameters
    from gsc_mod_ros.runtime.replay import NODE_NAMES

    node_names = NODE_NAMES[args.detector] if args.detector else NODE_NAMES['events'] + NODE_NAMES['flow']
    values, warnings = resolve_parameters(node_names, args.config, options.parse_overrides(args), args.namespace)
    print_warnings(warnings)
    settings = BatchSettings(
        make_paths_absolute(values), args.detector, args.topic, options.get_read_options(args), args.fields == 'all'
    )
    input_paths = dict.fromkeys(path.resolve() if '..' in path.parts else path.absolute() for path in args.inputs)
    return [BatchJob(path, args.output_directory.absolute(), settings) for path in input_paths]


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, 'sched_getaffinity') else os.cpu_count() or 1
