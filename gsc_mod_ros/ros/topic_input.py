"""An input that adapts to its publishers' type, QoS and message size, also when they start late or restart."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from gsc_mod_ros.ros.subscription import PublisherProfile, RawSubscription
from gsc_mod_ros.runtime.input_queue import MAX_HISTORY_BYTES, Decoder, HistorySizer, ReceivedMessage

_RESIZE_TIMEOUT_S = 0.03  # Waiting ends a deep history before a slow message lets a burst fill it.
_INSTALL_COMMANDS = {
    'dvs_msgs': 'colcon build --base-paths src src/gsc_mod_ros/compat',
    'event_camera_msgs': 'sudo apt install ros-$ROS_DISTRO-event-camera-msgs',
}


class TopicInput:
    """Reads the first of several topics that has a publisher of a supported type.

    Args:
        node: The node that subscribes.
        topics: The supported type names of each topic, in order of preference.
        max_depth: The history depth for small messages. Large messages get a smaller one.
        create_decoder: Returns the decoder for a new subscription.
        requires_latched: Whether to ignore publishers that are not transient local.
        initial_depth: The depth until the first message shows its size, by default `max_depth`.

    Attributes:
        lost_message_count: Messages that were published but not received, if the middleware numbers them.
    """

    def __init__(
        self,
        node: Node,
        topics: Mapping[str, Collection[str]],
        max_depth: int,
        create_decoder: Callable[[PublisherProfile], Decoder],
        requires_latched: bool = False,
        initial_depth: int | None = None,
    ) -> None:
        self.profile: PublisherProfile | None = None
        self.subscription: RawSubscription | None = None
        self.lost_message_count = 0
        self._can_detect_loss = False
        self.topics = {node.resolve_topic_name(topic): types for topic, types in topics.items()}
        self.max_depth, self._initial_depth = max_depth, initial_depth or max_depth
        self._node, self._create_decoder, self._requires_latched = node, create_decoder, requires_latched
        self._clock: Any = node.get_clock()
        self._publishers: dict[bytes, Any] = {}  # by GID, in order of discovery
        self._sequence_number = 0

    @property
    def can_hold_backlog(self) -> bool:
        """Whether messages may stay in the middleware: its history is bounded in bytes, and an overflow is noticed."""
        return self._can_detect_loss and not (self.subscription and self.subscription.is_resizing)

    def refresh(self) -> bool:
        """Query the ROS graph, subscribe again if the publishers have changed, and return whether that happened."""
        profile = next(filter(None, map(self._find_profile, self.topics)), self.profile)
        if profile is None or profile == self.profile:
            return False
        self.close()
        self.profile = profile
        try:
            self.subscription = RawSubscription(self._node, profile, self._initial_depth)
        except ImportError:
            return False
        self._decode, self._history_sizer = self._create_decoder(profile), HistorySizer(self.max_depth)
        return True

    def take(self) -> ReceivedMessage | None:
        """Return the oldest message that the middleware holds, or None."""
        if not (self.subscription and (sample := self.subscription.take())):
            return None
        now_s = time.monotonic()
        if self._can_detect_loss and len(self._publishers) == 1:
            self.lost_message_count += max(sample.sequence_number - self._sequence_number - 1, 0)
        self._sequence_number = sample.sequence_number
        self._can_detect_loss = sample.sequence_number > 0 and len(self._publishers) == 1  # Each has its own count.
        depth = self._history_sizer.select_depth(self.subscription.depth, len(sample.payload), now_s)
        if depth != self.subscription.depth:
            could_exceed_limit = self.subscription.depth * len(sample.payload) > MAX_HISTORY_BYTES
            self.subscription.set_depth(depth, _RESIZE_TIMEOUT_S if could_exceed_limit else 0)
        delay_ns = max(time.time_ns() - sample.received_ns, 0) if sample.received_ns else 0
        clock_ns = self._clock.now().nanoseconds - (0 if self._clock.ros_time_is_active else delay_ns)
        return ReceivedMessage(sample.payload, now_s - delay_ns * 1e-9, clock_ns, self._decode)

    def close(self) -> None:
        if self.subscription:
            self.subscription.close()
        self.profile = self.subscription = None
        self._can_detect_loss = False

    def explain_silence(self) -> str:
        """Return why no message arrives, as far as the ROS graph shows, and the remedy."""
        if self.profile and not self.subscription:
            package = self.profile.type_name.partition('/')[0]
            remedy = _INSTALL_COMMANDS.get(package, "build it with the camera's driver")
            return (
                f'{self.profile.topic} is a {self.profile.type_name}, but the package {package} is not built: '
                f'{remedy}, then source the workspace and restart this node'
            )
        states = ' and '.join(f'{topic} {self._describe_topic(topic)}' for topic in self.topics)
        alternatives = self._find_compatible_topics()
        return states + (f'; did you mean {" or ".join(alternatives)}?' if alternatives else '')

    def _find_profile(self, topic: str) -> PublisherProfile | None:
        """The newest publisher determines the type, because a killed one stays in the graph until its lease ends."""
        usable = {
            bytes(info.endpoint_gid): info
            for info in self._node.get_publishers_info_by_topic(topic)
            if info.topic_type in self.topics[topic] and (_is_latched(info) or not self._requires_latched)
        }
        if not usable:
            return None
        if usable.keys() != self._publishers.keys():
            self._can_detect_loss = False
        self._publishers = {gid: info for gid, info in (self._publishers | usable).items() if gid in usable}
        type_name = next(reversed(self._publishers.values())).topic_type
        infos = [info for info in usable.values() if info.topic_type == type_name]
        is_reliable = all(info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in infos)
        return PublisherProfile(topic, type_name, is_reliable, all(map(_is_latched, infos)))

    def _describe_topic(self, topic: str) -> str:
        types = {info.topic_type for info in self._node.get_publishers_info_by_topic(topic)}
        if types and types.isdisjoint(self.topics[topic]):
            return f'is a {min(types)}, not one of {", ".join(self.topics[topic])}'
        return 'is silent' if types else 'has no publisher'

    def _find_compatible_topics(self) -> list[str]:
        supported_types = {name for types in self.topics.values() for name in types}
        return [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if supported_types.intersection(types)
            and topic not in self.topics
            and not topic.endswith(('/debug_image', '/mask'))
        ]


def _is_latched(publisher_info: Any) -> bool:
    return publisher_info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
