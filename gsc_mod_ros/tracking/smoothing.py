"""The process noise that makes a Kalman filter smooth with the flow paper's weights (its section 2.6)."""

from __future__ import annotations

from functools import lru_cache

import numpy as np


@lru_cache(8)
def derive_process_noise(
    position_weight: float, size_weight: float, velocity_weight: float, period_s: float
) -> np.ndarray:
    """Return the process noise per second and unit of edge variance whose steady-state gains are the given weights.

    This solves the Riccati equation of an alpha-beta filter for the noise. Beta is limited to the value at which no
    noise is left for the position; the size gets a quarter of its limit, since sizes change slowly.
    """
    alpha = np.minimum([position_weight, size_weight], 0.999)
    max_beta = alpha**2 / (2 - alpha)
    beta = np.array([min(velocity_weight, max_beta[0]), max_beta[1] / 4])
    innovation_variance = np.array([0.5, 2.0]) / (1 - alpha)
    position_noise = innovation_variance * (alpha**2 + alpha * beta - 2 * beta)
    rate_noise = innovation_variance * (beta / period_s) ** 2
    return np.repeat([*position_noise, *rate_noise], 2) / period_s
