"""The node that reads images or externally computed optical flow."""

from __future__ import annotations

from gsc_mod_ros.io.images import COMPRESSED_IMAGE_TYPE, FLOW_TYPE, IMAGE_TYPE, FrameDecoder
from gsc_mod_ros.ros.pipeline_node import PipelineNode
from gsc_mod_ros.ros.topic_input import TopicInput
from gsc_mod_ros.runtime.config import FlowNodeConfig
from gsc_mod_ros.runtime.flow_pipeline import FlowPipeline
from gsc_mod_ros.runtime.input_queue import FRAME_DEPTH

_MAX_DEPTH = 30  # the default max_lag_s at 60 fps


class FlowDetectorNode(PipelineNode):
    def __init__(self) -> None:
        super().__init__('flow_detector', FlowPipeline(FlowNodeConfig()))
        topics = {'flow': [FLOW_TYPE], 'image': [IMAGE_TYPE, COMPRESSED_IMAGE_TYPE]}
        frame_input = TopicInput(
            self, topics, _MAX_DEPTH, lambda profile: FrameDecoder(profile.type_name).decode, initial_depth=FRAME_DEPTH
        )
        self.auxiliary_inputs.add_camera_inputs(frame_input)
        self.start([frame_input])
