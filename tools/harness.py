"""Run the built nodes as processes and communicate with them over DDS, for the tests, benchmarks and demo."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock

from gsc_mod_ros.ros.subscription import UnpolledCallbackGroup

T = TypeVar('T')
DiagnosticsPredicate = Callable[[dict[str, Any]], object]
_DEPTH = 5000
_MATCH_DELAY_S = 0.2  # A subscriber may be matched later than its publisher.


def restrict_dds_to_localhost() -> None:
    """Give this process and its children a DDS domain of their own that stays on this machine."""
    os.environ['ROS_DOMAIN_ID'] = str(1 + os.getpid() % 100)
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    else:
        os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST', ROS_STATIC_PEERS='')


@contextlib.contextmanager
def initialize_local_ros() -> Iterator[None]:
    restrict_dds_to_localhost()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.shutdown()


def wait_until(condition: Callable[[], T], timeout_s: float = 60.0) -> T:
    """Return the first true value of `condition`. Raises `TimeoutError`."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f'{condition} was still false after {timeout_s} s')
        time.sleep(0.005)
    return value


def convert_stamp_to_ns(stamp: Any) -> int:
    return stamp.sec * 1_000_000_000 + stamp.nanosec


class NodeProcess:
    """One of the installed executables. It is stopped at the end of a `with` block."""

    def __init__(self, name: str, namespace: str, arguments: Sequence[str] = (), **parameters: object) -> None:
        self.name = f'{namespace}/{name}'
        command = [f'{get_package_prefix("gsc_mod_ros")}/lib/gsc_mod_ros/{name}', '--ros-args', *arguments]
        command += ['-r', f'__ns:={namespace}']
        for key, value in parameters.items():
            command += ['-p', f'{key}:={value}']
        self._log_file = tempfile.NamedTemporaryFile('a')  # noqa: SIM115 (it lives as long as this object)
        self.process = subprocess.Popen(command, stdout=self._log_file, stderr=self._log_file)

    def __enter__(self) -> NodeProcess:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        self.stop()
        if exception_type:
            print(self.log, file=sys.stderr)

    def stop(self) -> int:
        """Send SIGINT, and return the exit status."""
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    @property
    def log(self) -> str:
        return Path(self._log_file.name).read_text()

    @property
    def cpu_s(self) -> float:
        user_ticks, system_ticks = self._read_proc_file('stat').rpartition(')')[2].split()[11:13]
        return (int(user_ticks) + int(system_ticks)) / os.sysconf('SC_CLK_TCK')

    def get_memory_mb(self, field: str = 'VmHWM') -> float:
        """Return the peak resident memory, or with 'VmRSS' the current one."""
        return int(re.findall(rf'{field}:\s*(\d+)', self._read_proc_file('status'))[0]) / 1024

    def _read_proc_file(self, name: str) -> str:
        return Path(f'/proc/{self.process.pid}/{name}').read_text()


class TopicRecorder:
    """Records a topic. Messages stay in the middleware until they are requested, so no executor has to spin."""

    def __init__(self, node: Node, message_class: type, topic: str) -> None:
        self._subscription = node.create_subscription(
            message_class, topic, lambda _: None, _DEPTH, callback_group=UnpolledCallbackGroup()
        )
        self._node = node
        self._messages: list[Any] = []

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def take_messages(self) -> Iterator[tuple[Any, int]]:
        """Yield the new messages without recording them, each with its arrival time on `time.time_ns`."""
        with self._subscription.handle:
            while taken := self._subscription.handle.take_message(self._subscription.msg_type, False):
                yield taken[0], taken[1]['received_timestamp']

    @property
    def messages(self) -> list[Any]:
        self._messages += [message for message, _ in self.take_messages()]
        return self._messages

    def wait_for_messages(self, count: int) -> list[Any]:
        """Return the first `count` messages."""
        wait_until(lambda: len(self.messages) >= count)
        return self._messages[:count]


class ProbeNode(Node):
    """The client side of the nodes' topics and services. Relative names are in `namespace`."""

    def __init__(self, namespace: str) -> None:
        super().__init__('probe', namespace=namespace, start_parameter_services=False, enable_rosout=False)
        self._diagnostics = TopicRecorder(self, DiagnosticArray, '/diagnostics')

    def record_topic(self, message_class: type, topic: str) -> TopicRecorder:
        """Return a recorder once the topic has a publisher."""
        recorder = TopicRecorder(self, message_class, topic)
        wait_until(lambda: self.count_publishers(topic))
        return recorder

    def create_matched_publisher(
        self, message_class: type, topic: str, reliable: bool = True, depth: int = _DEPTH
    ) -> Any:
        """Return a publisher once it has a subscriber."""
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=depth, reliability=reliability)
        return self.wait_for_match(self.create_publisher(message_class, topic, qos))

    def wait_for_match(self, publisher: Any) -> Any:
        wait_until(publisher.get_subscription_count)
        time.sleep(_MATCH_DELAY_S)
        return publisher

    def call_service(self, service_class: Any, name: str, timeout_s: float = 30.0, **fields: object) -> Any:
        """Return the response, or None after `timeout_s`."""
        client = next((client for client in self.clients if client.srv_name == name), None)
        future = (client or self._create_matched_client(service_class, name)).call_async(
            service_class.Request(**fields)
        )
        rclpy.spin_until_future_complete(self, future, timeout_sec=timeout_s)
        return future.result()

    def wait_for_diagnostics(self, node: NodeProcess, predicate: DiagnosticsPredicate = bool) -> dict[str, Any]:
        """Return the node's next unread status that satisfies `predicate`: its level, message and values."""

        def take_statuses() -> Iterator[dict[str, Any]]:
            for message, _ in self._diagnostics.take_messages():
                for status in message.status:
                    if status.name.startswith(f'{node.name[1:]}:'):
                        values = {pair.key: _parse_value(pair.value) for pair in status.values}
                        yield {'level': status.level[0], 'message': status.message, **values}

        return wait_until(lambda: next(filter(predicate, take_statuses()), {}))

    def wait_for_new_diagnostics(self, node: NodeProcess, predicate: DiagnosticsPredicate = bool) -> dict[str, Any]:
        """As `wait_for_diagnostics`, but skip the statuses that have already arrived."""
        list(self._diagnostics.take_messages())
        return self.wait_for_diagnostics(node, predicate)

    def _create_matched_client(self, service_class: Any, name: str) -> Any:
        """A server drops its response to a client that it has not discovered. Discovery is in order of creation."""
        client = self.create_client(service_class, name)
        wait_until(client.service_is_ready)
        recorders = TopicRecorder(self, DiagnosticArray, '/diagnostics'), TopicRecorder(self, Clock, '/clock')
        wait_until(lambda: any(recorder.messages for recorder in recorders))
        return client


def _parse_value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
