"""Made-up cells of each sort of structure."""

import json

import numpy as np
import pandas as pd

COLOURS = ["Red", "Dark green", "Blue", "Pink", "Teal", "Grey", "Lime"]


def table(make, rows=300, empty=0.0, seed=0):
    rng = np.random.default_rng(seed)
    cells = [make(rng) if rng.random() >= empty else None for _ in range(rows)]
    return pd.DataFrame({"fee": rng.uniform(5, 500, rows).round(2), "cell": pd.Series(cells, dtype=object)})


def moment(rng):
    return pd.Timestamp("2022-01-01") + pd.Timedelta(seconds=int(rng.integers(6e7)))


def local(rng, zone):
    return moment(rng).tz_localize("UTC").tz_convert(zone)


def ticked(rng, options=COLOURS):
    return [each for each in options if rng.random() < 0.35] or [options[0]]


def interval(rng, grouping=""):
    estimate = int(rng.integers(200, 9000))
    ends = (estimate, estimate - rng.integers(1, 150), estimate + rng.integers(1, 900))
    return "{:,} [{:,}-{:,}]".format(*ends).replace(",", grouping)


def pay(rng):
    low = rng.integers(20, 90)
    return f"${low},000 - ${low + rng.integers(5, 30)},000"


def short_duration(rng):
    hours, minutes = divmod(int(rng.integers(1, 80)) * 5, 60)
    return " ".join([f"{hours}h"] * bool(hours) + [f"{minutes}m"] * bool(minutes))


def dose(rng):
    return f"{rng.integers(1, 200) * 5} mg" if rng.random() < 0.6 else f"{rng.integers(10, 40) / 10} g"


def event(rng):
    record = {"os": str(rng.choice(["ios", "web"])), "dose": dose(rng), "tags": ticked(rng)}
    record["box"] = {"open": bool(rng.random() < 0.5), "depth": None if rng.random() < 0.3 else 1.5}
    return record | ({"retries": int(rng.integers(9))} if rng.random() < 0.3 else {})


# What each must be taken for, and how to make one cell.
STRUCTURED = {
    "point": ("Quantities", lambda r: f"({41 + r.random():.6f}, {-87 - r.random():.6f})"),
    "well-known text": ("Quantities", lambda r: f"POINT ({r.normal():.4f} {41 + r.random():.4f})"),
    "interval": ("Quantities", interval),
    "grouped interval": ("Quantities", lambda r: interval(r, " ")),
    "pressure": ("Quantities", lambda r: f"{r.integers(100, 170)}/{r.integers(55, 100)}"),
    "screen": ("Quantities", lambda r: f"{r.integers(300, 3000)}x{r.integers(300, 2000)}"),
    "pay": ("Quantities", pay),
    "dose": ("Quantities", dose),
    "decimal comma": ("Quantities", lambda r: dose(r).replace(".", ",")),
    "views": ("Quantities", lambda r: f"{r.integers(10, 999) / 10}{r.choice(['k', 'M'])}"),
    "limit": ("Quantities", lambda r: "<0.01" if r.random() < 0.04 else f"{r.uniform(0.01, 1):.3f}"),
    "words among numbers": ("Quantities", lambda r: str(r.choice(["due", "void", *r.integers(1, 9e4, 8)]))),
    "degrees": ("Quantities", lambda r: f"41°{r.integers(60):02}'{r.integers(60):02}\"N"),
    "long clock": ("Measures", lambda r: f"{r.integers(30)}:{r.integers(60):02}:{r.integers(60):02}"),
    "days and clock": ("Measures", lambda r: str(pd.Timedelta(r.integers(4e5), "s").to_pytimedelta())),
    "hours and minutes": ("Measures", short_duration),
    "lap": ("Measures", lambda r: f"{r.integers(24, 70)}:{r.integers(60):02}.{r.integers(1000):03}"),
    "height": ("Measures", lambda r: "{}'{}\"".format(*divmod(int(r.normal(68, 5)), 12))),
    "two spellings": ("Dates", lambda r: moment(r).strftime(r.choice(["%Y-%m-%d", "%d/%m/%Y"]))),
    "two separators": ("Dates", lambda r: moment(r).strftime(r.choice(["%Y-%m-%d", "%Y/%m/%d"]))),
    "serials": ("Dates", lambda r: str(r.choice([r.integers(44562, 45200), f"{moment(r):%d/%m/%Y}"]))),
    "both orders": ("Dates", lambda r: moment(r).strftime(r.choice(["%m/%d/%Y", "%d/%m/%Y"]))),
    "seasons": ("Dates", lambda r: local(r, "America/New_York").strftime("%a %b %d %H:%M:%S %Z %Y")),
    "offset and name": ("Dates", lambda r: local(r, "Europe/Paris").isoformat() + "[Europe/Paris]"),
    "quarter": ("Quantities", lambda r: f"Q{r.integers(1, 5)} {r.integers(1950, 2024)}"),
    "named numbers": ("Quantities", lambda r: f"w={r.integers(999)};h={r.integers(999)}"),
    "colour": ("Quantities", lambda r: "rgb({}, {}, {})".format(*r.integers(256, size=3))),
    "shift": (
        "Spans",
        lambda r: f"{r.integers(6, 12):02}:{r.integers(60):02}-{r.integers(13, 20)}:{r.integers(60):02}",
    ),
    "stay": (
        "Spans",
        lambda r: f"{(day := moment(r)):%d/%m/%Y} to {day + pd.Timedelta(r.integers(30), 'D'):%d/%m/%Y}",
    ),
    "ticks": ("Ticks", lambda r: ", ".join(ticked(r))),
    "ticks in any order": ("Ticks", lambda r: "|".join(r.permutation(ticked(r)))),
    "closed ticks": ("Ticks", lambda r: ";".join(ticked(r)) + ";"),
    "spaced ticks": ("Ticks", lambda r: " ".join(ticked(r, "abcdef"))),
    "printed list": ("Ticks", lambda r: str(ticked(r))),
    "array": ("Arrays", lambda r: json.dumps(r.integers(500, size=r.integers(4)).tolist())),
    "record": ("Records", lambda r: json.dumps(event(r), separators=(",", ":"))),
    "native record": ("Records", event),
    "native list": ("Ticks", ticked),
}
