"""Moving objects in event streams, by graph spectral clustering."""

from gsc_mod_ros.events.config import EventConfig
from gsc_mod_ros.events.detector import EventDetector
from gsc_mod_ros.events.stream import Events

__all__ = ['EventConfig', 'EventDetector', 'Events']
