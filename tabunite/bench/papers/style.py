"""The look that all pictures share."""

import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager

from matplotlib import style

INK, MUTED, RULE, BAND, ACCENT, ALARM = "#1c2330", "#6b7482", "#d5dae1", "#f4f6f9", "#1459c7", "#c2312b"
DPI = 150


def house_style() -> AbstractContextManager[None]:
    """Starts from the defaults, so that a user's matplotlibrc cannot change a cached picture."""
    own = {
        "text.parse_math": False,  # a dollar sign in a name is a dollar sign
        "font.size": 9,
        "text.color": INK,
        "axes.labelcolor": INK,
        "axes.edgecolor": MUTED,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "grid.color": RULE,
        "grid.linewidth": 0.6,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "legend.frameon": False,
        "figure.constrained_layout.w_pad": 0.08,
        "figure.dpi": DPI,
    }
    return style.context(own, after_reset=True)


def note_lines(notes: Iterable[str], inches: float) -> list[str]:
    """Notes wrapped to a width, in 8-point type."""
    return [line for note in notes for line in textwrap.wrap(note, int(inches * 16.5))]
