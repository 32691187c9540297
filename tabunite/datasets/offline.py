"""Tables that need no download."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

_RINGS = {
    "blue": (-2.2, 0.0),
    "yellow": (-1.1, -1.0),
    "black": (0.0, 0.0),
    "green": (1.1, -1.0),
    "red": (2.2, 0.0),
}


def breast_cancer(raw: Path) -> pd.DataFrame:
    bunch = load_breast_cancer(as_frame=True)
    return bunch.data.rename(columns=str).assign(diagnosis=bunch.target_names[bunch.target])


def olympic(raw: Path, rows: int = 10_000) -> pd.DataFrame:
    """Points on five interlocking rings of radius 1, so that ring and colour depend on position."""
    rng = np.random.default_rng(0)
    ring = rng.integers(len(_RINGS), size=rows)
    angle, radius = rng.uniform(0, 2 * np.pi, rows), rng.normal(1, 0.03, rows)
    centre_x, centre_y = np.array(list(_RINGS.values()))[ring].T
    return pd.DataFrame(
        {
            "x": (centre_x + radius * np.cos(angle)).round(4),
            "y": (centre_y + radius * np.sin(angle)).round(4),
            "ring": ring + 1,
            "colour": np.array(list(_RINGS))[ring],
        }
    )
