"""The three mechanisms, from OpenDP, which samples exactly and takes no seed.

Each is built for a wanted cost, but what the ledger charges is what OpenDP's own privacy map says of it.
"""

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from types import SimpleNamespace
from typing import Any

from tabunite.errors import TabUniteError

_MARGIN = 1 + 1e-9  # so that rounding never makes a mechanism cost more than was wanted


@dataclass(frozen=True)
class Mechanism:
    sort: str
    measurement: Any
    # The most that one person can move its input: the Euclidean length, or for a choice any one score.
    sensitivity: float
    scale: float
    rho: float
    delta: float = 0.0
    limit: int = 0  # its threshold, or how many it chooses


def release(mechanism: Mechanism, exact: Any) -> Any:
    """The only way out for anything that was computed from real rows."""
    return mechanism.measurement(exact)


@cache
def opendp() -> Any:
    """As `opendp.prelude` has it, which would take a second more to import."""
    try:
        from opendp import combinators, domains, measurements, measures, metrics, mod
    except ModuleNotFoundError:
        raise TabUniteError(
            '--epsilon needs OpenDP: install the extra, as in pip install ".[private]"'
        ) from None
    mod.enable_features("contrib")
    return SimpleNamespace(c=combinators, m=measurements, **vars(domains) | vars(measures) | vars(metrics))


def _whole_numbers() -> Any:
    return opendp().vector_domain(opendp().atom_domain(T="i64"))


def gaussian(sensitivity: float, rho: float) -> Mechanism:
    """Discrete Gaussian noise on each of a list of whole numbers."""
    dp, scale = opendp(), _MARGIN * sensitivity / math.sqrt(2 * rho)
    measurement = dp.m.make_gaussian(_whole_numbers(), dp.l2_distance(T="f64"), scale)
    return Mechanism("gaussian", measurement, sensitivity, scale, measurement.map(float(sensitivity)))


def gaussian_threshold(sensitivity: int, keys: int, rho: float, delta: float) -> Mechanism:
    """The same on a mapping, of which only the large entries come out. A person may add to so many `keys`."""
    dp, scale = opendp(), _MARGIN * sensitivity / math.sqrt(2 * rho)
    threshold = sensitivity + math.ceil(-NormalDist().inv_cdf(0.9 * delta / keys) * scale) + 1
    measurement = dp.m.make_gaussian_threshold(
        dp.map_domain(dp.atom_domain(T=str), dp.atom_domain(T="i64")),
        dp.l02inf_distance(dp.absolute_distance(T="i64")),
        scale,
        threshold,
    )
    cost = measurement.map((keys, sensitivity, sensitivity))
    return Mechanism(
        "threshold", measurement, sensitivity, scale, rho=cost[0], delta=cost[1], limit=threshold
    )


def top(count: int, sensitivity: int, rho: float) -> Mechanism:
    """The places of about the `count` highest of a list of scores: the exponential mechanism."""
    dp, scale = opendp(), _MARGIN * 2 * sensitivity * math.sqrt(count / (8 * rho))
    measurement = dp.m.make_noisy_top_k(
        _whole_numbers(), dp.linf_distance(T="i64"), dp.zero_concentrated_divergence(), count, scale
    )
    return Mechanism("top", measurement, sensitivity, scale, measurement.map(sensitivity), limit=count)


@cache
def rho_for(epsilon: float, delta: float) -> float:
    """About the largest rho for which zero-concentrated privacy gives this epsilon and delta."""
    low, high = 0.0, epsilon
    for _ in range(24):
        rho = math.sqrt(low * high) if low else high / 1e4
        profile = opendp().c.make_zCDP_to_approxDP(gaussian(1, rho * _MARGIN**4).measurement).map(1.0)
        low, high = (rho, high) if profile.delta(epsilon) <= delta else (low, rho)
    return low
