# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: wraparound=False, cdivision=True
"""CDR of trajectory points, which are most of a TrackArray. Bounds checks stay on."""

from collections.abc import Sequence

import cython


@cython.locals(offset_ns='long long', stamp_ns='long long', index='Py_ssize_t', stride='Py_ssize_t')
@cython.locals(integers='int[::1]', reals='double[::1]')
def encode_stamped_points(points: Sequence, offset_ns: int, template: bytes) -> bytearray:
    """Return consecutive `geometry_msgs/PointStamped`, in the byte order of this machine.

    Args:
        points: Tuples of stamp in µs, x and y.
        offset_ns: Added to each stamp. A negative sum is written as 0.
        template: One serialized point, whose frame id and z are kept. Its length is a multiple of 8.
    """
    data, stride = bytearray(template * len(points)), len(template) // 8
    integers, reals = memoryview(data).cast('i'), memoryview(data).cast('d')
    for index in range(len(points)):
        point, end = points[index], (index + 1) * stride
        stamp_ns = max(cython.cast(cython.longlong, point[0]) * 1000 + offset_ns, 0)
        integers[2 * index * stride], integers[2 * index * stride + 1] = stamp_ns // 1000000000, stamp_ns % 1000000000
        reals[end - 3], reals[end - 2] = point[1], point[2]
    return data
