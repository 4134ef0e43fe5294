"""What `gsc-mod detect` does: open the input and the outputs, run the replay, and print the totals."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from gsc_mod_ros.analysis.parameters import list_parameter_files, qualify_node_name, resolve_parameters
from gsc_mod_ros.analysis.plots import open_plot_writer
from gsc_mod_ros.analysis.runner import ResultSink, run_replay, write_summary
from gsc_mod_ros.analysis.sinks import open_label_sink, open_overlay_sink
from gsc_mod_ros.analysis.summary import Summary
from gsc_mod_ros.analysis.table import TrackTableBuilder
from gsc_mod_ros.cli.options import open_input, parse_overrides
from gsc_mod_ros.cli.progress import show_progress
from gsc_mod_ros.cli.terminal import escape_controls, format_count, print_warnings
from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.io.extras import make_missing_extra_error
from gsc_mod_ros.io.outputs import check_outputs, open_text_output
from gsc_mod_ros.io.recordings import Recording, list_input_files
from gsc_mod_ros.io.writers import open_csv_writer
from gsc_mod_ros.runtime.memory import keep_freed_memory
from gsc_mod_ros.runtime.replay import NODE_NAMES, Replay, choose_detector
from gsc_mod_ros.runtime.threads import use_threads


def run_detection(args: argparse.Namespace, output_paths: list[Path | None]) -> None:
    recording = open_input(args)
    detector = choose_detector(recording, args.detector, args.topic)
    if args.labels and detector != 'events':
        raise InputError(f'--labels gives the track id of each event, so it needs the events detector, not {detector}')
    values, warnings = resolve_parameters(NODE_NAMES[detector], args.config, parse_overrides(args), args.namespace)
    check_outputs(output_paths, [*list_input_files(recording.path), *args.config, *list_parameter_files(values)])
    keep_background, label_events = bool(args.video or args.plot), bool(args.labels)
    replay = Replay(recording, detector, args.topic, values, keep_background, label_events)
    use_threads(replay.config.threads)
    keep_freed_memory()

    # Every output is opened first, so that an invalid path fails before the work and replaces no other output.
    with ExitStack() as stack:
        summary_file = stack.enter_context(open_text_output(args.summary)) if args.summary else None
        sinks, table_builder = list(_open_sinks(args, recording, replay, stack)), TrackTableBuilder()
        if args.plot:
            write_plot = stack.enter_context(open_plot_writer(args.plot))
            sinks.append(table_builder.add_result)
        messages = stack.enter_context(closing(show_progress(recording.read(replay.topics), replay.topic)))
        summary = run_replay(recording, replay, sinks, warnings, messages)
        if args.plot:
            write_plot(table_builder.build_table(summary).plot_report())
        if summary_file:
            write_summary(summary_file, summary)

    print_warnings(summary['warnings'])
    for line in _format_totals(summary, any(output_paths)):
        print(escape_controls(line), file=sys.stderr)


def _open_sinks(
    args: argparse.Namespace, recording: Recording, replay: Replay, stack: ExitStack
) -> Iterator[ResultSink]:
    if args.csv:
        yield stack.enter_context(open_csv_writer(args.csv, args.fields == 'all'))
    if args.labels:
        yield stack.enter_context(open_label_sink(args.labels, replay))
    if args.bag:
        try:
            from gsc_mod_ros.io.bag_writer import open_bag_writer
        except ImportError as error:
            raise make_missing_extra_error('--bag', error) from None
        yield stack.enter_context(open_bag_writer(args.bag, qualify_node_name(args.namespace, replay.node_name)))
    if args.video:
        yield stack.enter_context(open_overlay_sink(args.video, recording, replay))


def _format_totals(summary: Summary, has_outputs: bool) -> Iterator[str]:
    for line in summary['lines']:
        yield f'{line["name"]}: {line["forward"]} forward, {line["backward"]} backward'
    for zone in summary['zones']:
        dwell = f', mean dwell time {zone["mean_dwell_s"]:g} s' if zone['entries'] else ''
        yield f'{zone["name"]}: {zone["entries"]} entered{dwell}'
    result_noun = {'events': 'window', 'flow': 'frame'}.get(summary['detector'], 'result')
    totals = f'{format_count(len(summary["tracks"]), "track")} in {format_count(summary["result_count"], result_noun)}'
    yield totals if has_outputs else f'{totals}; save them with --csv, --summary, --video or --bag'
