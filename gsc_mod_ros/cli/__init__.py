"""The `gsc-mod` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`.

A subcommand imports libraries only inside `run`, so that `--help` and usage errors are immediate.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from gsc_mod_ros.cli.terminal import print_message
from gsc_mod_ros.core.errors import BuildError, InputError

COMMANDS = {
    'detect': 'Find and track moving objects in a recording',
    'batch': 'Run detect on many recordings, locally or on a Dask cluster',
    'info': 'List the topics of a recording',
    'evaluate': 'Score tracks against labels',
    'simulate': 'Write a generated scene with its labels',
    'params': 'List the parameters',
}

# Libraries read these as they load. They would start a thread for each core, and log their own errors.
_ENVIRONMENT = {
    'OMP_NUM_THREADS': '1',
    'OPENBLAS_NUM_THREADS': '1',
    'OPENCV_LOG_LEVEL': 'SILENT',
    'OPENCV_FFMPEG_LOGLEVEL': '-8',
}
_GC_THRESHOLD = 100_000  # Imports allocate fewer objects than this, and leave no garbage.
_TERMINATION_SIGNALS = signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT


class _ArgumentParser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Before Python 3.13, argparse takes a value such as -5,10,300,10 for an option.
        self._negative_number_matcher = re.compile(r'-\.?\d')

    def error(self, message: str) -> NoReturn:
        self.exit(2, f'{self.prog}: {message} (see {self.prog} --help)\n')


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    argv = sys.argv[1:] if argv is None else argv
    args = _build_parser(argv).parse_args(argv)
    try:
        status = args.run(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails again.
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (BuildError, InputError, OSError) as error:
        print_message(str(error))
        return 1
    return status


def script() -> NoReturn:
    """The entry point. Termination signals unwind the stack, which removes partial outputs."""
    for number in _TERMINATION_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP.
            signal.signal(number, _exit_on_signal)
    gc.set_threshold(_GC_THRESHOLD)
    status = main()
    gc.freeze()  # Otherwise the interpreter traverses every library's objects as it exits.
    sys.exit(status)


def _exit_on_signal(number: int, _: object) -> NoReturn:
    # A closing terminal sends SIGHUP twice, and the second must not interrupt the clean-up.
    for other in _TERMINATION_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)


def _build_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = _ArgumentParser(prog='gsc-mod', description='Find and track moving objects in event streams and video.')
    commands = parser.add_subparsers(title='commands', metavar='COMMAND', required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f'{summary}.')
        if name in argv[:1]:
            module = importlib.import_module(f'{__name__}.{name}')
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
