"""A subscription whose serialized messages are taken directly, bypassing the executor.

This module holds the package's only calls of rclpy's private API. The public way, a raw callback, costs one executor
iteration per message (see docs/benchmarks/nodes.md), and on Humble it gives no access to a message's timestamps.
"""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


class PublisherProfile(NamedTuple):
    """The type and QoS that all publishers of a topic offer."""

    topic: str
    type_name: str
    is_reliable: bool
    is_latched: bool


class RawSample(NamedTuple):
    """A serialized message. The times are system times; a field is 0 if the middleware does not supply it."""

    payload: bytes
    published_ns: int
    received_ns: int
    sequence_number: int


class UnpolledCallbackGroup(ReentrantCallbackGroup):
    """A group whose members the executor does not wait on."""

    def can_execute(self, entity: object) -> bool:
        return False


class RawSubscription:
    """A subscription with a history of `depth` messages. Raises `ImportError` if the type's package is not built."""

    def __init__(self, node: Node, profile: PublisherProfile, depth: int) -> None:
        self._node, self._profile, self.depth = node, profile, depth
        self._message_class = import_message_class(profile.type_name)
        self._active = self._subscribe()
        self._replacement: Any = None
        self._replacement_sample: RawSample | None = None
        self._last_published_ns = self._duplicates_until_ns = 0

    @property
    def handle(self) -> Any:
        return self._active.handle

    @property
    def is_resizing(self) -> bool:
        """Whether the previous history still exists. It does until it has been read up to the start of the new one."""
        return self._replacement is not None

    def set_depth(self, depth: int, timeout_s: float) -> None:
        """Change the depth without loss. DDS fixes it at creation, so a second subscription overlaps with the first.

        Blocks for up to `timeout_s` until the second has a message, after which `take` can end the overlap.
        """
        if not self.is_resizing:
            self.depth = depth
            self._replacement = self._subscribe()
            SubscriptionWaiter(self._node, 1).wait([self._replacement], timeout_s)

    def finish_resize(self) -> None:
        """End an overlap at once, and lose what only the deeper history holds. In a burst that would keep growing."""
        if self.is_resizing and self._replacement_sample is None:
            self._node.destroy_subscription(self._active)
            self._active, self._replacement = self._replacement, None
            self._duplicates_until_ns = self._last_published_ns

    def take(self) -> RawSample | None:
        """Return the oldest message in the history, or None if it is empty."""
        if self.is_resizing and self._replacement_sample is None:
            self._replacement_sample = self._take_from(self._replacement)
        sample, first_sample = self._take_from(self._active), self._replacement_sample
        if first_sample and (sample is None or sample.published_ns >= first_sample.published_ns):
            self._node.destroy_subscription(self._active)
            self._active, self._replacement, self._replacement_sample = self._replacement, None, None
            sample, self._duplicates_until_ns = first_sample, self._last_published_ns
        while sample and sample.published_ns <= self._duplicates_until_ns > 0:
            sample = self._take_from(self._active)
        if sample:
            self._last_published_ns, self._duplicates_until_ns = sample.published_ns, 0
        return sample

    def close(self) -> None:
        for subscription in filter(None, (self._active, self._replacement)):
            self._node.destroy_subscription(subscription)

    def _subscribe(self) -> Any:
        topic, _, is_reliable, is_latched = self._profile
        qos = QoSProfile(
            depth=self.depth,
            reliability=ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
        )
        return self._node.create_subscription(
            self._message_class, topic, lambda _: None, qos, callback_group=UnpolledCallbackGroup(), raw=True
        )

    def _take_from(self, subscription: Any) -> RawSample | None:
        taken = subscription.handle.take_message(self._message_class, True)
        if taken is None:
            return None
        payload, info = taken
        number = info.get('publication_sequence_number') or 0
        return RawSample(payload, info['source_timestamp'], info['received_timestamp'], number)


class SubscriptionWaiter:
    """Blocks until one of at most `capacity` subscriptions has a message."""

    def __init__(self, node: Node, capacity: int) -> None:
        self._wait_set = rclpy_implementation.WaitSet(capacity, 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, subscriptions: Sequence[Any], timeout_s: float) -> None:
        """Each of `subscriptions` is a `RawSubscription` or one of rclpy's."""
        self._wait_set.clear_entities()
        for subscription in subscriptions:
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(round(max(timeout_s, 0) * 1e9))


def import_message_class(type_name: str) -> Any:
    """Return the class for a name such as 'std_msgs/msg/Header'. Raises `ImportError` if its package is not built."""
    package, _, name = type_name.split('/')
    try:
        return getattr(importlib.import_module(f'{package}.msg'), name)
    except AttributeError:
        raise ImportError(type_name) from None
