"""The base class of the nodes that publish tracks: lifecycle, parameters, the input loop and diagnostics."""

from __future__ import annotations

import dataclasses
import time
import traceback
from collections.abc import Callable, Sequence

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_srvs.srv import Trigger

from gsc_mod_ros.core.errors import InputError, ParameterError
from gsc_mod_ros.core.tracks import Status
from gsc_mod_ros.io.results import StampedResult
from gsc_mod_ros.ros.auxiliary_inputs import AuxiliaryInputs
from gsc_mod_ros.ros.bond import BondHeartbeat
from gsc_mod_ros.ros.diagnostics import DiagnosticsPublisher
from gsc_mod_ros.ros.outputs import ResultPublishers
from gsc_mod_ros.ros.parameters import add_config_callback, declare_config
from gsc_mod_ros.ros.subscription import SubscriptionWaiter
from gsc_mod_ros.ros.topic_input import TopicInput
from gsc_mod_ros.runtime.config import NodeConfig
from gsc_mod_ros.runtime.diagnostics import Diagnostics
from gsc_mod_ros.runtime.input_queue import InputQueue, ReceivedMessage
from gsc_mod_ros.runtime.memory import release_freed_memory
from gsc_mod_ros.runtime.pipeline import Pipeline
from gsc_mod_ros.runtime.threads import get_thread_counts, use_threads

_DISCOVERY_PERIOD_S, _REPORT_PERIOD_S = 0.1, 1.0
_MIN_TIME_SLICE_S, _MAX_TIME_SLICE_S = 0.01, 0.05  # for which the input loop blocks services and timers
_IDLE_TIMEOUT_S = 0.02
_LOSS_REMEDY = 'if the load is low, give the publisher config/large_messages.xml or reliable QoS'


class PipelineNode(LifecycleNode):
    """Feeds a `Pipeline` from topics and publishes its results, on one thread.

    A subclass calls `start` at the end of its constructor.
    """

    def __init__(self, name: str, pipeline: Pipeline) -> None:
        super().__init__(name)
        self.pipeline, self.diagnostics = pipeline, Diagnostics()
        self.queue = InputQueue(pipeline.config.max_lag_s)
        self.auxiliary_inputs = AuxiliaryInputs(self, pipeline)
        self._is_active = False
        self._last_message_clock_ns = 0
        self._apply_config(declare_config(self, pipeline.config, read_only=['autostart']))

    def start(self, inputs: Sequence[TopicInput], has_images: bool = True) -> None:
        """Create the outputs, services and timers. Each message of `inputs` may complete results."""
        self._inputs = inputs
        self._waiter = SubscriptionWaiter(self, len(inputs))
        self._result_publishers = ResultPublishers(self, self.pipeline, has_images)
        self._diagnostics_publisher = DiagnosticsPublisher(self)
        self._bond = BondHeartbeat(self, _DISCOVERY_PERIOD_S)
        add_config_callback(self, self.pipeline.config, self._apply_config)
        self.create_service(Trigger, '~/reset', self._handle_reset)
        self._input_loop_guard = self.create_guard_condition(self._run_input_loop)
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # Simulated time may be paused.
        self.create_timer(_DISCOVERY_PERIOD_S, self._refresh_inputs, clock=steady_clock)
        self.create_timer(_REPORT_PERIOD_S, self._publish_diagnostics, clock=steady_clock)
        if self.pipeline.config.autostart:
            self.trigger_configure()
            self.trigger_activate()

    def finish(self, is_aborted: Callable[[], bool]) -> None:
        """Process the input that has arrived, for at most `max_lag_s`, so that the end of a replay is not lost."""
        deadline_s = time.monotonic() + self.pipeline.config.max_lag_s
        self._receive_messages()
        while self.queue and time.monotonic() < deadline_s and not is_aborted():
            self._process_next_message()
            self._receive_messages()
        self._bond.stop()

    def decode_message(self, message: ReceivedMessage, stride: int) -> object:
        """Return the content of a message. During an overload, `stride` above 1 asks to subsample it."""
        return message.decode(message.payload)

    def collect_diagnostics(self) -> dict[str, object]:
        """Add the current problems to `diagnostics`, and return additional values to report."""
        lost_count = sum(topic_input.lost_message_count for topic_input in self._inputs)
        self.diagnostics.record_error_count('lost_messages', lost_count, f'messages were lost: {_LOSS_REMEDY}')
        for subject, text in self.pipeline.pop_warnings().items():
            self.diagnostics.add_warning(subject, text)
        return {'shed_messages': self.queue.dropped_message_count, **self.pipeline.get_values(), **self._thread_counts}

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._is_active, self.diagnostics.last_message_s = True, time.monotonic()
        self._bond.start()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._is_active = False
        self._bond.stop()
        for topic_input in self._inputs:
            topic_input.close()
        self.auxiliary_inputs.close()
        self.queue.clear()
        self.pipeline.reset()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    @property
    def _is_sim_time(self) -> bool:
        return bool(self.get_parameter('use_sim_time').value)

    def _apply_config(self, config: NodeConfig) -> None:
        self.pipeline.configure(config)
        self.queue.max_lag_s = config.max_lag_s
        use_threads(config.threads)
        self._thread_counts = get_thread_counts()

    def _handle_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.pipeline.reset()
        return Trigger.Response(success=True, message='all tracks and counts were discarded')

    def _refresh_inputs(self) -> None:
        if not self._is_active:
            return
        self._bond.send_heartbeat()
        self.auxiliary_inputs.refresh()
        for topic_input in self._inputs:
            if topic_input.refresh() and (profile := topic_input.profile):
                if len(self._inputs) == 1:
                    self.queue.clear()
                self.pipeline.start_stream(profile.topic)
                reliability = 'reliable' if profile.is_reliable else 'best effort'
                self.get_logger().info(f'reading {profile.topic} ({profile.type_name}, {reliability})')
                self._input_loop_guard.trigger()
        self.pipeline.keeps_background = self._result_publishers.needs_background
        self.pipeline.are_arrival_times_exact = not self._is_sim_time

    def _run_input_loop(self) -> None:
        """Process input for one time slice, then yield to the executor.

        A slice ends right after a result if it can, when the next result is farthest away and is not delayed.
        """
        subscriptions = [topic_input.subscription for topic_input in self._inputs if topic_input.subscription]
        if not subscriptions:
            return
        slice_start_s, should_yield = time.monotonic(), False
        while not should_yield:
            if not self.queue:
                self._waiter.wait(subscriptions, _IDLE_TIMEOUT_S)
            start_s = time.monotonic()
            self._receive_messages()
            is_idle, result_count = not self.queue, self._process_next_message()
            end_s = time.monotonic()
            self.diagnostics.record_busy_time(end_s - start_s)
            should_yield = is_idle or end_s - slice_start_s > (_MIN_TIME_SLICE_S if result_count else _MAX_TIME_SLICE_S)
        self._input_loop_guard.trigger()

    def _receive_messages(self) -> None:
        self.auxiliary_inputs.receive()
        for topic_input in self._inputs:
            self._fill_queue(topic_input)

    def _fill_queue(self, topic_input: TopicInput) -> None:
        """Move messages from the middleware to the queue, up to its watermark if the rest can stay there."""
        lost_count = topic_input.lost_message_count
        for _ in range(topic_input.max_depth):
            if self.queue.is_above_watermark and topic_input.can_hold_backlog:
                break
            if not (message := topic_input.take()):
                break
            self.diagnostics.record_message(message.monotonic_s)
            self.queue.push(message)
            self._last_message_clock_ns = message.clock_ns
        if topic_input.lost_message_count > lost_count:
            self.queue.mark_overloaded(time.monotonic())
        if topic_input.subscription and self.queue.is_overloaded(time.monotonic()):
            topic_input.subscription.finish_resize()

    def _process_next_message(self) -> int:
        """Process the oldest message, or the silence if there is none, and return the number of results."""
        results = []
        try:
            if self.queue:
                message, stride = self.queue.pop(time.monotonic())
                self.auxiliary_inputs.feed_pipeline(message.monotonic_s, self.diagnostics)
                results = self.pipeline.process_message(self.decode_message(message, stride), message.clock_ns)
                arrival_s = message.monotonic_s
            else:
                arrival_s = time.monotonic()
                results = self.pipeline.process_silence(self.get_clock().now().nanoseconds)
            for stamped in results:
                self._publish_result(stamped)
                self.diagnostics.record_result(time.monotonic() - arrival_s)
        except ParameterError as error:
            self.diagnostics.add_error('parameters', str(error))
        except InputError as error:
            self.diagnostics.record_malformed_message(error)
        except Exception:  # For a robot, a detector that restarts and reports it is safer than none.
            self.diagnostics.add_error('exception', f'reset after an exception:\n{traceback.format_exc()}')
            self.pipeline.detector.reset()
        return len(results)

    def _publish_result(self, stamped: StampedResult) -> None:
        is_overloaded = self.queue.is_overloaded(time.monotonic())
        if is_overloaded:
            self.diagnostics.add_warning('overload', 'overloaded: input is being dropped or lost')
        if stamped.result.status == Status.CAMERA_MOTION_NOT_UNDERSTOOD:
            self.diagnostics.add_warning('motion', 'camera motion not understood')
        elif is_overloaded:
            stamped = stamped._replace(result=dataclasses.replace(stamped.result, status=Status.OVERLOADED))
        self._result_publishers.publish(stamped)

    def _publish_diagnostics(self) -> None:
        silent_s = time.monotonic() - self.diagnostics.last_message_s
        if not self._is_active:
            self.diagnostics.add_warning('inactive', 'not active: waiting for a lifecycle transition')
        elif silent_s > self.pipeline.config.stale_s:
            self._report_stale_input(silent_s)
        if self.queue.is_overloaded(time.monotonic() - _REPORT_PERIOD_S):
            release_freed_memory()
        values = self.collect_diagnostics()
        topics = ', '.join(topic_input.profile.topic for topic_input in self._inputs if topic_input.profile)
        self._diagnostics_publisher.publish(self.diagnostics.create_report(), values, topics)

    def _report_stale_input(self, silent_s: float) -> None:
        """Silence is only a warning while simulated time is paused or has not started."""
        text = f'no data for {silent_s:.0f} s: ' + '; '.join(source.explain_silence() for source in self._inputs)
        now_ns = self.get_clock().now().nanoseconds
        self._last_message_clock_ns = self._last_message_clock_ns or now_ns
        clock_elapsed_s = abs(now_ns - self._last_message_clock_ns) * 1e-9
        if self._is_sim_time and clock_elapsed_s <= self.pipeline.config.stale_s:
            self.diagnostics.add_warning('paused', f'{text}; /clock is paused or has not started')
        else:
            self.diagnostics.add_error('stale', text)
