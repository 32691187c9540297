"""Made-up values for ids, personal columns and prose."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.base import Values
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import labels_of
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.people import EXAMPLE_DOMAINS, RealNames, name_people

_ATTEMPTS = 20


@cache
def _word_list(name: str) -> np.ndarray:
    """Faker's own lists. Drawing from them in bulk is a hundred times faster than calling it row by row."""
    from faker.providers.address.en_US import Provider as Addresses
    from faker.providers.lorem.la import Provider as Lorem
    from faker.providers.person.en import Provider as Names
    from faker.providers.person.en_US import Provider as UsualNames

    lists = {
        "first": [*UsualNames.first_names],
        "spare": [*Names.first_names],
        "last": [*UsualNames.last_names],
        "street": [*Addresses.street_suffixes],
        "lorem": [*Lorem.word_list],
    }
    return np.array(sorted({word for word in lists[name] if word.isalpha()}), object)


@dataclass
class FakeValues:
    """Serves one sample, batch after batch, so that ids stay unique across the batches."""

    seed: int
    real: dict[str, set[str]] = field(default_factory=dict)  # values never to emit, in lower case
    real_names: RealNames = field(default_factory=RealNames)
    rows_made: int = 0
    ids_made: Counter[str] = field(default_factory=Counter)

    def fill(self, columns: list[tuple[FakeColumn, np.ndarray]], values: Values) -> dict[str, pd.Series]:
        """One batch: a made-up value wherever a column's state is `filled`."""
        made, named = {}, self._name_people([column for column, _ in columns], values)
        for at, (column, states) in enumerate(columns):
            text = np.array([*column.labels, None], object)[np.nan_to_num(states, nan=-1).astype(int)]
            filled = np.isin(
                states, np.flatnonzero([each.startswith(column.FILLED) for each in column.labels])
            )
            if filled.any():
                text[filled] = (
                    named[column.name][filled] if column.name in named else self._invent(column, at, filled)
                )
            made[column.name] = _as_plain(text, column.plain_dtype)
        self.rows_made += len(states) if made else 0
        return made

    def _name_people(self, columns: list[FakeColumn], values: Values) -> dict[str, np.ndarray]:
        """Columns of a format 1 model belong to no person, and are left to `_compose`."""
        named: dict[str, np.ndarray] = {}
        for person in sorted({column.style["person"] for column in columns if "person" in column.style}):
            own = [column for column in columns if column.style.get("person") == person]
            rng = np.random.default_rng([self.seed, self.rows_made, person, 1])
            named |= name_people(own, values, self.rows_made, self.real, self.real_names, rng)
        return named

    def _invent(self, column: FakeColumn, at: int, filled: np.ndarray) -> np.ndarray:
        """A value for each of the filled cells."""
        rng = np.random.default_rng([self.seed, at, self.rows_made])
        rows = np.arange(self.rows_made, self.rows_made + len(filled))
        if column.id_format and column.id_format.is_thrifty:
            start, count = self.ids_made[column.name], int(filled.sum())
            self.ids_made[column.name] += count
            return column.id_format.make(start, count, self.seed + at, rng)
        if column.id_format:
            return column.id_format.make(self.rows_made, len(rows), self.seed + at, rng)[filled]
        # The same draw for every column, so that a row's name and e-mail address agree.
        person = np.random.default_rng([self.seed, self.rows_made]).random((2, len(rows)))
        text = _compose(column, person, rows, rng, "first")
        for _ in range(_ATTEMPTS if self.real.get(column.name) else 0):
            taken = pd.Series(text).str.lower().isin(self.real[column.name]).to_numpy()
            if not taken.any():
                break
            text[taken] = _compose(column, rng.random((2, taken.sum())), rows[taken], rng, "spare")
        return text[filled]

    def avoid(self, column: FakeColumn, real: pd.Series) -> None:
        if not column.id_format:
            self.real[column.name] = {
                each.strip().lower() for each in labels_of(real.dropna().drop_duplicates())
            }
            if column.style.get("forms") is not None:
                self.real_names.add(self.real[column.name])


def _compose(
    column: FakeColumn, person: np.ndarray, rows: np.ndarray, rng: np.random.Generator, first_names: str
) -> np.ndarray:
    def pick(name: str, draws: np.ndarray) -> np.ndarray:
        return _word_list(name)[(draws * len(_word_list(name))).astype(int)]

    def digits(low: int, high: int) -> np.ndarray:
        return rng.integers(low, high, len(rows)).astype(str).astype(object)

    if column.kind == Kind.text:
        return _prose(column, len(rows), rng)
    first = pick(first_names, person[0])
    last = pick("last" if first_names == "first" or column.sort != "last name" else "spare", person[1])
    serial, case = (rows + 1).astype(str).astype(object), column.style["case"]
    match column.sort:
        case "email":
            domains = rng.choice(EXAMPLE_DOMAINS, len(rows))
            text, case = first + "." + last + serial + domains, case or "lower"
        case "username":
            text = first + last + serial
        case "ip":
            text = "10." + digits(0, 256) + "." + digits(0, 256) + "." + digits(1, 255)
        case "address":
            text = (
                digits(1, 2000)
                + " "
                + pick("last", rng.random(len(rows)))
                + " "
                + pick("street", rng.random(len(rows)))
            )
        case "first name" | "last name":
            text = first if column.sort == "first name" else last
        case _:
            text = last + ", " + first if column.style["surname_first"] else first + " " + last
    return getattr(pd.Series(text).str, case)().to_numpy() if case else text


def _prose(column: FakeColumn, count: int, rng: np.random.Generator) -> np.ndarray:
    """Filler of about the real length, from a pool of phrases, since nobody reads it."""
    fewest, most = column.style["words"]
    lengths = rng.integers(fewest, most + 1, min(count, 2000))
    ending = "." if column.style["full_stop"] else ""
    pool = [" ".join(rng.choice(_word_list("lorem"), length)).capitalize() + ending for length in lengths]
    return np.array(pool, object)[rng.permutation(count) % len(pool)]


def _as_plain(text: np.ndarray, dtype: str) -> pd.Series:
    cells = pd.Series(text, dtype=object)
    if "Int" not in dtype:
        return cells.astype(pd.api.types.pandas_dtype(dtype))
    for whole, nullable in ((pa.int64(), pd.Int64Dtype()), (pa.uint64(), pd.UInt64Dtype())):
        with suppress(pa.ArrowInvalid):
            return pa.array(text, pa.string()).cast(whole).to_pandas(types_mapper={whole: nullable}.get)
    raise TabUniteError("fresh ids do not fit in 64 bits: store the column as text")
