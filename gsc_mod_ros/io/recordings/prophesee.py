"""Prophesee's raw (EVT2, EVT2.1, EVT3) and dat files: header lines that begin with %, then fixed-size words.

faery is not used: it lacks EVT2.1, and drops thousands of events with each one that lies outside the sensor.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.events.stream import Events
from gsc_mod_ros.io.decoders.packet import MAX_MESSAGE_EVENTS
from gsc_mod_ros.io.recordings import text
from gsc_mod_ros.io.recordings.binary import CounterUnwrapper, extract_bits, read_records
from gsc_mod_ros.io.recordings.source import ReadOptions, Topic, WarningLog, make_event_topic
from gsc_mod_ros.kernels.decode_evt2 import decode_evt2_words
from gsc_mod_ros.kernels.decode_evt3 import Evt3Decoder

_HEADER = re.compile(rb'(?:%(?! end\r?\n)[\t\r -~]{3,}\n)*(?:% end\r?\n)?')
_MAX_HEADER_BYTES = 1 << 16
_DAT_EVENT = np.dtype([('t', '<u4'), ('address', '<u4')])
_DAT_PREFIXES = b'\x00\x08', b'\x0c\x08'  # The event type, 2D or CD, and the record size.
_EVT2_TIME_HIGH = 8
_EVT2_RECORD = np.dtype([('word', '<u4')])
_EVT21_RECORD = np.dtype([('mask', '<u4'), ('word', '<u4')])
_EVT21_LEGACY_RECORD = np.dtype([('word', '<u4'), ('mask', '<u4')])

# Headers from before Metavision 4 may state only the camera's system id. OpenEB implies these formats from it.
_SYSTEM_FORMATS = {
    **dict.fromkeys((21, 23, 25, 28, 29, 33, 34, 35, 41, 151, 153, 161, 162), ('EVT2', (640, 480))),
    **dict.fromkeys((26, 31, 39), ('EVT2', (1280, 720))),
    **dict.fromkeys((30, 46, 48, 49, 50), ('EVT3', (1280, 720))),
    40: ('EVT3', (640, 480)),
}
_FIRST_LITTLE_ENDIAN_SYSTEM_ID = 55


def list_topics(path: Path, options: ReadOptions) -> list[Topic]:
    """Return the file's one event topic."""
    with path.open('rb') as file:
        head = file.read(_MAX_HEADER_BYTES)
    header = next(_HEADER.finditer(head))[0].decode().lower()
    offset, is_dat = len(header), path.suffix.lower() == '.dat'
    system_id = int(match[1]) if (match := re.search(r'^% *system_id +(\d{1,9})', header, re.MULTILINE)) else 0
    implied_encoding, implied_size = _SYSTEM_FORMATS.get(system_id, ('', (0, 0)))
    encoding, size = _parse_encoding(header) or implied_encoding, _parse_size(header) or implied_size
    if head[offset : offset + 2] in _DAT_PREFIXES and (is_dat or not encoding):
        encoding, read_chunks = 'dat', partial(_read_dat, path, offset + 2, size)
    elif encoding == 'EVT3':
        read_chunks = partial(_read_evt3, path, offset, size)
    elif encoding in ('EVT2', 'EVT2.1'):
        dtype = _EVT2_RECORD if encoding == 'EVT2' else _select_evt21_record(header, system_id)
        read_chunks = partial(_read_evt2, path, offset, size, dtype)
    elif is_dat and b'\0' not in head:
        return text.list_topics(path, options)  # Tables of numbers are often named .dat.
    else:
        raise InputError(f'its header names {encoding or "no encoding"}; expected EVT2, EVT2.1, EVT3 or dat')
    return [make_event_topic(encoding, read_chunks, size)]


def _parse_encoding(header: str) -> str:
    """The `format` line takes precedence over the older `evt` line."""
    for key in 'format +evt', 'evt +':
        if version := re.search(rf'^% *{key}(\d)\.?(\d?)', header, re.MULTILINE):
            return f'EVT{version[1]}' + (f'.{version[2]}' if version[2].strip('0') else '')
    return ''


def _parse_size(header: str) -> tuple[int, int] | None:
    if geometry := re.search(r'geometry (\d+)x(\d+)', header):
        return int(geometry[1]), int(geometry[2])
    width, height = (re.search(rf'\b{side}[ =](\d+)', header) for side in ('width', 'height'))
    return (int(width[1]), int(height[1])) if width and height else None


def _select_evt21_record(header: str, system_id: int) -> np.dtype:
    """Cameras before the GenX320 send the two halves of a 64-bit word in the opposite order."""
    stated = re.search(r'endianness[ =](\w+)', header)
    is_legacy = stated[1] == 'legacy' if stated else 0 < system_id < _FIRST_LITTLE_ENDIAN_SYSTEM_ID
    return _EVT21_LEGACY_RECORD if is_legacy else _EVT21_RECORD


def _read_dat(path: Path, offset: int, size: tuple[int, int], log: WarningLog) -> Iterator[Events]:
    clock = CounterUnwrapper(32)
    for records in read_records(path, offset, _DAT_EVENT, log):
        address = records['address']
        x, y = extract_bits(address, 0, 14), extract_bits(address, 14, 14)
        yield Events(clock.unwrap(records['t']), x, y, address >= 1 << 28, *size)


def _read_evt2(path: Path, offset: int, size: tuple[int, int], dtype: np.dtype, log: WarningLog) -> Iterator[Events]:
    clock, time_highs = CounterUnwrapper(28), np.full(1, -1, np.int64)
    for records in read_records(path, offset, dtype, log):
        words = records['word']
        masks = np.broadcast_to(np.uint32(1), len(words)) if dtype == _EVT2_RECORD else records['mask']
        new_time_highs = clock.unwrap(words.compress(words >> 28 == _EVT2_TIME_HIGH) & 0xFFFFFFF)
        time_highs = np.concatenate([time_highs[-1:], new_time_highs])
        t, x, y, p = decode_evt2_words(words, masks, time_highs)
        events = Events(t, x, y, p, *size)
        yield events if time_highs[0] >= 0 else events[t >= 0]  # Events before the first time high have no timestamp.


def _read_evt3(path: Path, offset: int, size: tuple[int, int], log: WarningLog) -> Iterator[Events]:
    decoder = Evt3Decoder(MAX_MESSAGE_EVENTS)
    decoder.resynchronize()
    for words in read_records(path, offset, '<u2', log):
        t, x, y, p = decoder.decode(words)
        yield Events(t, x, y, p, *size)
    log.add_count('corrupt EVT3 words skipped', count=decoder.invalid_word_count)
