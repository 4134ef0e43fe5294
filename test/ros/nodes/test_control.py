"""Parameters, the reset service, the lifecycle, threads and Ctrl-C."""

import itertools
import re
import signal
import time
from pathlib import Path

import pytest
from bond.msg import Status as BondStatus
from dvs_msgs.msg import EventArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from std_srvs.srv import Trigger

from gsc_mod_ros.core.migration import REMOVED_PARAMETERS
from gsc_mod_ros.runtime.config import NODE_CONFIGS, EventNodeConfig, get_node_parameters
from tools.harness import wait_until

from .support import detect_in_events, encode_arrays, get_boxes, get_expected_boxes


@pytest.mark.parametrize('name', ['event_detector', 'flow_detector', 'track_fusion'])
def test_every_parameter_has_a_descriptor_and_the_default_file_loads(tester, name):
    known = get_node_parameters(name)
    assert len(known) == sum(len(config.get_parameters()) for config in NODE_CONFIGS[name])
    node = tester.start_node(name, '--params-file', str(Path(__file__).parents[3] / 'config' / 'detect.yaml'))
    descriptors = tester.call_service(
        DescribeParameters, f'{node.name}/describe_parameters', names=list(known)
    ).descriptors
    for parameter, described in zip(known.values(), descriptors, strict=True):
        assert described.description.startswith(parameter.description)
        ranges = [
            (span.from_value, span.to_value) for span in (*described.floating_point_range, *described.integer_range)
        ]
        assert ranges == ([parameter.limits] if parameter.limits and not isinstance(parameter.value, tuple) else [])


def test_parameter_change_applies_and_a_rejected_one_changes_nothing(tester, chunks):
    values = {'window_s': 0.02, 'region.ignore': [0, 0, 100, 240], 'stale_s': 100}
    node, expected = tester.start_node('event_detector'), detect_in_events(chunks, EventNodeConfig().updated(values))
    tracks, publisher = tester.record_tracks(node), tester.create_event_publisher()
    assert tester.set_node_parameters(node, values).successful
    tester.publish_all(publisher, encode_arrays(chunks[:60]))
    refusals = {
        'window_s': 50,
        'method': 'magic',
        'threads': 'many',
        'camera_info_url': '/no/such.yaml',
        'autostart': False,
    }
    for name, value in refusals.items():
        response = tester.set_node_parameters(node, {'tracking.min_hits': 50, name: value})
        assert not response.successful
        assert name in response.reason or value in response.reason
    tester.publish_all(publisher, encode_arrays(chunks[60:]))
    assert get_boxes(tracks.wait_for_messages(len(expected))) == get_expected_boxes(expected)
    assert (
        tester.call_service(GetParameters, f'{node.name}/get_parameters', names=['window_s']).values[0].double_value
        == 0.02
    )


@pytest.mark.parametrize(
    ('argument', 'cause'),
    [('windw_s:=0.1', 'did you mean window_s'), ('window_s:=50.0', 'window_s'), ('window_s:=long', 'must be a number')],
)
def test_invalid_parameter_fails_at_start_with_one_line(tester, argument, cause):
    node = tester.start_node('event_detector', '-p', argument)
    assert node.process.wait(30) == 1
    assert cause in node.log
    assert node.log.count('\n') == 1


def test_shared_file_allows_foreign_keys_but_no_misspelling(tester, tmp_path):
    (tmp_path / 'good.yaml').write_text(
        '/**:\n  ros__parameters: {wheel_radius: 0.1, ground: {height_m: 5}, window_s: 1e-2}'
    )
    (tmp_path / 'misspelt.yaml').write_text('/**/event_detector:\n  ros__parameters: {tracking: {coast: 1}}')
    good = tester.start_node('event_detector', '--params-file', str(tmp_path / 'good.yaml'))
    values = tester.call_service(
        GetParameters, f'{good.name}/get_parameters', names=['ground.height_m', 'window_s']
    ).values
    assert [value.double_value for value in values] == [5, 0.01]
    invalid_node = tester.start_node('event_detector', '--params-file', str(tmp_path / 'misspelt.yaml'))
    assert invalid_node.process.wait(30) == 1
    assert 'did you mean tracking.coast_s' in invalid_node.log


def test_reset_discards_the_tracks(tester, chunks):
    node, before, after = (
        tester.start_node('event_detector'),
        detect_in_events(chunks[:60]),
        detect_in_events(chunks[60:]),
    )
    tracks, publisher = tester.record_tracks(node), tester.create_event_publisher()
    tester.publish_all(publisher, encode_arrays(chunks[:60]))
    tester.wait_for_diagnostics(node, lambda status: status['messages'] == 60)
    assert tester.call_service(Trigger, f'{node.name}/reset').success
    tester.publish_all(publisher, encode_arrays(chunks[60:]))
    assert get_boxes(tracks.wait_for_messages(len(before + after))) == get_expected_boxes(before + after)


def test_lifecycle_transitions_and_bond(tester, chunks):
    def change_state(label):
        return tester.call_service(ChangeState, f'{node.name}/change_state', transition=Transition(label=label))

    node, expected = tester.start_node('event_detector', autostart=False), detect_in_events(chunks)
    tracks, publisher = tester.record_tracks(node), tester.create_publisher(EventArray, 'events', 100)
    bond = tester.record_topic(BondStatus, 'bond')
    assert 'not active' in tester.wait_for_diagnostics(node)['message']
    for passes in 1, 2:
        assert not publisher.get_subscription_count()
        assert change_state('configure').success and change_state('activate').success
        tester.publish_all(tester.wait_for_match(publisher), encode_arrays(chunks))
        assert get_boxes(tracks.wait_for_messages(passes * len(expected))) == get_expected_boxes(expected) * passes
        assert change_state('deactivate').success and change_state('cleanup').success
        wait_until(lambda: not publisher.get_subscription_count() and not bond.messages[-1].active)
    instances = itertools.groupby(bond.messages, lambda message: (message.id, message.instance_id, message.active))
    assert [(name, is_active) for (name, _, is_active), _ in instances] == [
        ('event_detector', is_active) for is_active in (True, False, True, False)
    ]


def test_invalid_transition_leaves_the_node_active(tester):
    node, invalid = tester.start_node('flow_detector'), Transition(id=Transition.TRANSITION_CONFIGURE)
    response = tester.call_service(ChangeState, f'{node.name}/change_state', timeout_s=1, transition=invalid)
    assert not (response and response.success)
    assert tester.call_service(GetState, f'{node.name}/get_state').current_state.label == 'active'


def test_libraries_use_the_configured_threads(tester, monkeypatch):
    monkeypatch.setenv('OPENBLAS_NUM_THREADS', '8')
    node = tester.start_node('flow_detector')
    assert [tester.wait_for_diagnostics(node)[name] for name in ('blas_threads', 'opencv_threads')] == [1, 1]
    assert tester.set_node_parameters(node, {'threads': 2}).successful
    assert [tester.wait_for_new_diagnostics(node)[name] for name in ('blas_threads', 'opencv_threads')] == [2, 2]


@pytest.mark.parametrize('name', ['event_detector', 'player'])
def test_repeated_sigint_exits_with_status_0(tester, name):
    node = tester.start_node(name)
    wait_until(lambda: name in tester.get_node_names() and (name == 'player' or tester.wait_for_diagnostics(node)))
    wait_until(lambda: name != 'player' or 'waiting' in node.log)
    time.sleep(0.2)
    wait_until(lambda: node.process.send_signal(signal.SIGINT) or node.process.poll() is not None, timeout_s=10)
    assert node.stop() == 0


@pytest.mark.parametrize('name', ['event_detector', 'flow_detector'])
def test_released_parameter_file_loads_without_warning(tester, data, name):
    node = tester.start_node(name, '--params-file', str(data / 'release-ad27f10' / 'detect.yaml'))
    tester.wait_for_diagnostics(node)
    assert 'removed' not in node.log


def test_removed_parameter_warns_once_and_is_not_declared(tester, tmp_path):
    assert 'objects.grouping' in REMOVED_PARAMETERS
    path = tmp_path / 'stored.yaml'
    path.write_text('/**/event_detector:\n  ros__parameters:\n    objects: {grouping: components, use_motion: true}')
    node = tester.start_node('event_detector', '--params-file', str(path), '-p', 'denoise.enabled:=false')
    names = tester.call_service(ListParameters, f'{node.name}/list_parameters').result.names
    assert 'window_s' in names
    assert REMOVED_PARAMETERS.keys().isdisjoint(names)
    assert sorted(re.findall(r'(\S+) was removed', node.log)) == ['denoise.enabled', 'objects.grouping']
