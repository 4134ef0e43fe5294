# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""The spectral cut of a cluster. event_samples.py describes samples and clusters.

A cluster's graph is a 10×10 lattice stretched over its box, so it costs the same at any size. `graphs` has the shape
(clusters, 3, 100): each node's mass, the weight of its edge to the right, and the weight of its edge downwards.
"""

import cython
import numpy as np

_WEIGHT = cython.declare('Py_ssize_t', 4)

_SIDE = cython.declare('Py_ssize_t', 10)
_BASE_WEIGHT = cython.declare('double', 0.01)  # Of every edge, so that a few stray samples are not the cheapest cut.
_ITERATION_COUNT = cython.declare('int', 8)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns('double')
@cython.locals(value='double', low='double', high='double', cell_px='double')
def _scale_to_lattice(value: float, low: float, high: float, cell_px: float) -> float:
    """Return a coordinate in units of nodes, which are at least `cell_px` apart."""
    return min(max((value - low) / max((high - low) / _SIDE, cell_px), 0.0), _SIDE - 1e-3)


@cython.locals(samples='const float[:, ::1]', order='const int[::1]', ranges='const int[:, ::1]', cell_px='double')
@cython.locals(boxes='const double[:, :]', blocks='int[::1]', graphs='double[:, :, ::1]', position='Py_ssize_t')
@cython.locals(row='Py_ssize_t', column='Py_ssize_t', node='Py_ssize_t', axis='Py_ssize_t', step='Py_ssize_t')
@cython.locals(line='Py_ssize_t', offset='Py_ssize_t', total='double', squares='double', peak='double')
@cython.locals(before='Py_ssize_t')
def build_graphs(
    samples: np.ndarray, order: np.ndarray, ranges: np.ndarray, boxes: np.ndarray, cell_px: float, blocks: np.ndarray
) -> np.ndarray:
    """Return `graphs`, in which a straight cut costs the length of the cluster's silhouette along it.

    An object fires mostly at its outline, so a node between two occupied nodes of a line counts as occupied.
    `blocks` receives for each position of `order` its block of 2×2 nodes, numbered through all the clusters.
    """
    result = np.zeros((ranges.shape[0], 3, _SIDE * _SIDE))
    graphs = result
    filled = cython.declare(cython.double[100])
    for cluster in range(ranges.shape[0]):
        for position in range(ranges[cluster, 0], ranges[cluster, 1]):
            index = order[position]
            column = cython.cast(
                'int', _scale_to_lattice(samples[index, 0], boxes[cluster, 0], boxes[cluster, 2], cell_px)
            )
            row = cython.cast(
                'int', _scale_to_lattice(samples[index, 1], boxes[cluster, 1], boxes[cluster, 3], cell_px)
            )
            graphs[cluster, 0, row * _SIDE + column] += samples[index, _WEIGHT]
            blocks[position] = cluster * 25 + row // 2 * 5 + column // 2
        total = squares = 1e-9
        for node in range(_SIDE * _SIDE):
            total += graphs[cluster, 0, node]
            squares += graphs[cluster, 0, node] * graphs[cluster, 0, node]
        for node in range(_SIDE * _SIDE):  # Half the mass of a typical sample's node is full occupancy.
            graphs[cluster, 0, node] = min(2 * graphs[cluster, 0, node] * total / squares, 1.0)
        for axis in range(2):
            step = 1 if axis else _SIDE  # Along the cut, and so across the edges.
            for line in range(_SIDE):
                peak = 0.0
                for offset in range(_SIDE):
                    node = line * (_SIDE + 1 - step) + offset * step
                    peak = filled[node] = max(peak, graphs[cluster, 0, node])
                peak = 0.0
                for offset in range(_SIDE - 1, -1, -1):
                    node = line * (_SIDE + 1 - step) + offset * step
                    peak = max(peak, graphs[cluster, 0, node])
                    filled[node] = min(filled[node], peak)
                    if line:
                        before = node - (_SIDE + 1 - step)
                        graphs[cluster, 1 + axis, before] = filled[node] * filled[before] + _BASE_WEIGHT
    return result


@cython.locals(graphs='double[:, :, ::1]', scores='const float[:, ::1]', chance='double', agreement='double')
@cython.locals(block='Py_ssize_t', other='Py_ssize_t', shift='Py_ssize_t', node='Py_ssize_t', axis='Py_ssize_t')
@cython.locals(base='Py_ssize_t', row='Py_ssize_t', column='Py_ssize_t')
def weight_graphs(graphs: np.ndarray, scores: np.ndarray, chance: float) -> None:
    """Scale each edge between two blocks by how well one block's velocity serves the other.

    Args:
        scores: The result of `match_clusters` for every block of every graph.
        chance: A correlation below which a block agrees with any velocity.
    """
    peaks = cython.declare(cython.int[25])
    for graph in range(graphs.shape[0]):
        base = 25 * graph
        for block in range(25):
            peaks[block] = 0
            for shift in range(81 if scores[base + block, 81] else 0):
                if scores[base + block, shift] > scores[base + block, peaks[block]]:
                    peaks[block] = shift
        for node in range(_SIDE * _SIDE):
            row, column = node // _SIDE, node % _SIDE
            block = row // 2 * 5 + column // 2
            for axis in range(2):
                other = (row + axis) // 2 * 5 + (column + 1 - axis) // 2
                if other != block and graphs[graph, 1 + axis, node]:
                    agreement = max(
                        (scores[base + block, peaks[other]] + chance)
                        / (abs(scores[base + block, peaks[block]]) + chance),
                        (scores[base + other, peaks[block]] + chance)
                        / (abs(scores[base + other, peaks[other]]) + chance),
                        0.1,
                    )
                    graphs[graph, 1 + axis, node] *= agreement * agreement


@cython.locals(graphs='const double[:, :, ::1]', vectors='double[:, ::1]', factors='double[:, ::1]', _iteration='int')
@cython.locals(size='Py_ssize_t', node='Py_ssize_t', near='Py_ssize_t', far='Py_ssize_t', total='double', mean='double')
@cython.locals(peak='double', factor='double')
def solve_fiedler_vectors(graphs: np.ndarray) -> np.ndarray:
    """Return for each graph the second solution u of L u = λ M u, shape (clusters, 100). Scale and sign are arbitrary.

    L is the Laplacian, and M has the masses on its diagonal. This is inverse iteration on a banded LDLᵀ factorization,
    in which `factors[i, k]` is the element in row i and column i + k.
    """
    size = _SIDE * _SIDE
    result = np.zeros((graphs.shape[0], size + _SIDE))
    vectors, factors = result, np.empty((size + _SIDE, _SIDE + 1))
    for graph in range(graphs.shape[0]):
        factors[:, :] = 0
        total = 1e-9
        for node in range(size):
            factors[node, 0] += graphs[graph, 1, node] + graphs[graph, 2, node] + 1e-9
            factors[node + 1, 0] += graphs[graph, 1, node]
            factors[node + _SIDE, 0] += graphs[graph, 2, node]
            factors[node, 1], factors[node, _SIDE] = -graphs[graph, 1, node], -graphs[graph, 2, node]
            vectors[graph, node] = 2 * (node % _SIDE) + node // _SIDE
            total += graphs[graph, 0, node]
        for node in range(size):
            factors[node, 0] = 1 / factors[node, 0]
            for near in range(1, _SIDE + 1):
                factor = factors[node, near] * factors[node, 0]
                for far in range(near, _SIDE + 1):
                    factors[node + near, far - near] -= factor * factors[node, far]
                factors[node, near] = factor
        for _iteration in range(_ITERATION_COUNT):
            mean, peak = 0.0, 1e-300
            for node in range(size):
                mean += graphs[graph, 0, node] * vectors[graph, node]
                peak = max(peak, abs(vectors[graph, node]))
            mean, peak = mean / total, 1 / peak
            for node in range(size):
                vectors[graph, node] = (vectors[graph, node] - mean) * graphs[graph, 0, node] * peak
            for node in range(size):
                factor = vectors[graph, node]
                for near in range(1, 11):
                    vectors[graph, node + near] -= factors[node, near] * factor
            for node in range(size - 1, -1, -1):
                factor = vectors[graph, node] * factors[node, 0]
                for near in range(10, 0, -1):
                    factor -= factors[node, near] * vectors[graph, node + near]
                vectors[graph, node] = factor
    return result[:, :size]


@cython.locals(samples='const float[:, ::1]', order='const int[::1]', ranges='const int[:, ::1]', cell_px='double')
@cython.locals(boxes='const double[:, :]', vectors='const double[:, :]', labels='int[::1]', values='double[::1]')
@cython.locals(position='Py_ssize_t', corner='Py_ssize_t', x='double', y='double', upper='double', lower='double')
@cython.locals(threshold='double', weight='double', total='double', high_weight='double', high_total='double')
@cython.locals(share='double')
def bisect_clusters(
    samples: np.ndarray, order: np.ndarray, ranges: np.ndarray, boxes: np.ndarray, cell_px: float, vectors: np.ndarray
) -> np.ndarray:
    """Run k-means with k = 2 on each cluster's eigenvector, interpolated at its samples.

    Returns:
        For each position of `order` twice its cluster, plus 1 in the lighter part. So the result does not depend on the
        vector's sign.
    """
    result = np.empty(order.shape[0], np.int32)
    labels, values = result, np.empty(order.shape[0])
    for cluster in range(ranges.shape[0]):
        weight, total = 1e-9, 0.0
        for position in range(ranges[cluster, 0], ranges[cluster, 1]):
            index = order[position]
            x = _scale_to_lattice(samples[index, 0], boxes[cluster, 0], boxes[cluster, 2], cell_px)
            y = _scale_to_lattice(samples[index, 1], boxes[cluster, 1], boxes[cluster, 3], cell_px)
            x, y = min(max(x - 0.5, 0.0), _SIDE - 1.001), min(max(y - 0.5, 0.0), _SIDE - 1.001)
            corner = cython.cast('int', y) * _SIDE + cython.cast('int', x)
            x, y = x - cython.cast('int', x), y - cython.cast('int', y)
            upper = vectors[cluster, corner] * (1 - x) + vectors[cluster, corner + 1] * x
            lower = vectors[cluster, corner + _SIDE] * (1 - x) + vectors[cluster, corner + _SIDE + 1] * x
            values[position] = upper * (1 - y) + lower * y
            weight += samples[index, _WEIGHT]
            total += samples[index, _WEIGHT] * values[position]
        threshold, high_weight = total / weight, 0.0
        for _ in range(3):
            high_weight = high_total = 0.0
            for position in range(ranges[cluster, 0], ranges[cluster, 1]):
                share = samples[order[position], _WEIGHT] * (values[position] > threshold)
                high_weight += share
                high_total += share * values[position]
            if 0 < high_weight < 0.999 * weight:
                threshold = (high_total / high_weight + (total - high_total) / (weight - high_weight)) / 2
        for position in range(ranges[cluster, 0], ranges[cluster, 1]):
            labels[position] = 2 * cluster + ((values[position] > threshold) == (2 * high_weight < weight))
    return result
