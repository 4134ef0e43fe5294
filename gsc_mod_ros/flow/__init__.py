"""Moving objects in camera frames, by clustering optical flow."""

from gsc_mod_ros.flow.config import FlowConfig
from gsc_mod_ros.flow.detector import FlowDetector
from gsc_mod_ros.flow.field import FlowField

__all__ = ['FlowConfig', 'FlowDetector', 'FlowField']
