"""Lists of options, such as ticked boxes or tags. Each option is a part."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from tabunite.cells.base import Part, Reading, Structure, listing
from tabunite.cells.distinct import Candidate, Distinct, objects, only
from tabunite.cells.notations import Notation
from tabunite.columns.base import Values
from tabunite.columns.kinds import Kind
from tabunite.columns.personal import recognise
from tabunite.text.formats import is_missing_word
from tabunite.text.matching import matches

_MOST_OPTIONS = 100
_SOME, _NOTHING = "(ticked)", "(empty list)"
_SEPARATORS = (*";|\n\t\u3001\uff1b\uff0c,/+&>·#~:", " - ", " ")
_LEAST_KNOWN = 0.6  # of all mentions, the share that must be of common options


@dataclass(frozen=True, kw_only=True)
class Ticks(Structure):
    """A part is 0 or 1 if the options always come in one order, and otherwise 0 or the option's place."""

    notation: Notation
    options: list[str]
    lengths: tuple[float, float]  # the fewest and the most options in a list that has any
    are_numbers: bool = False

    def read(self, cells: Distinct) -> Reading:
        lists = [_texts(each) for each in self.notation.load(cells)]
        places = _places(lists, self.options).astype(float)
        forms = only(_SOME, places.any(axis=1))
        if _NOTHING in self.forms:
            forms[[each == [] for each in lists]] = _NOTHING
        places[forms != _SOME] = np.nan
        ticks = np.minimum(places, 1) if self.parts[0].kind == Kind.boolean else places
        return Reading(forms, [pd.Series(each) for each in ticks.T])

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        places = np.nan_to_num(np.column_stack([each.to_numpy(float) for each in parts]))
        options = objects([int(each) for each in self.options] if self.are_numbers else self.options)
        ranked = options[np.argsort(np.where(places > 0, places, np.inf), kind="stable")].tolist()
        lists = [each[:length] for each, length in zip(ranked, (places > 0).sum(axis=1), strict=True)]
        return objects(self.notation.dump(lists))

    def allows(self, forms: np.ndarray, values: Values) -> np.ndarray:
        lengths = np.sum([values[part.name] > 0 for part in self.parts], axis=0)
        return (forms != _SOME) | ((self.lengths[0] <= lengths) & (lengths <= self.lengths[1]))

    def describe(self) -> str:
        return f"lists of {listing(self.options)}"


def find_separated(candidate: Candidate) -> Ticks | None:
    cells = candidate.cells
    glance = [each for each in cells.glance.to_pylist() if len(each) < 2000]
    for mark in _SEPARATORS:
        holding = [each for each in glance if mark in each]
        if len(holding) <= 0.2 * len(glance):
            continue
        opening, closing = next(
            (pair for pair in ("{}", "[]", "()") if np.mean([x[0] + x[-1] == pair for x in holding]) > 0.9),
            [mark if np.mean([x[end] == mark for x in holding]) > 0.9 else "" for end in (0, -1)],
        )
        inner = [each.strip(mark) for each in holding]
        spaced = (each for each in (f" {mark} ", f"{mark} ") if np.mean([each in x for x in inner]) > 0.4)
        notation = Notation("separated", next(spaced, mark), opening=opening, closing=closing)
        if not _are_choices(notation.load(Distinct(objects(glance), np.arange(len(glance)), True)), mark):
            continue
        lists = notation.load(cells)
        lists = [
            None if missing else each
            for each, missing in zip(lists, is_missing_word(cells.words), strict=True)
        ]
        stored = candidate.fact(notation, matches(cells.words, rf"\Q{mark}\E"))
        if stored and (ticks := find_ticks(candidate, stored, lists)):
            return ticks
    return None


def _are_choices(lists: list[list[str]], mark: str) -> bool:
    """An option moves about in the lists. A city before its state or a step of a path does not."""
    items = pd.DataFrame(
        [(item, at, len(each)) for each in lists for at, item in enumerate(each)],
        columns=["item", "at", "of"],
    )
    if items.empty or items["item"].nunique() > 0.5 * len(items):
        return False
    by_item, length = items.groupby("item"), items["of"].mode()[0]
    if (items["of"] == length).mean() > 0.9 and items["item"].str.contains(r"\d").mean() > 0.5:
        if items["item"].nunique() > length:  # a range or a point, unless it is a ranking of them all
            return False
    elif mark == " " and (by_item["of"].transform("min") == 1).mean() < 0.5:
        return False  # a sentence's words never stand alone
    return (by_item["at"].transform("nunique") > 1).mean() > 0.5


def find_ticks(candidate: Candidate, notation: Notation, loaded: list[Any]) -> Ticks | None:
    cells, lists = candidate.cells, [_texts(each) for each in loaded]
    filled = [each or [] for each in lists]
    if cells.share(np.array([len(set(each)) < len(each) for each in filled])) > 0.02:
        return None
    options = candidate.shared_items(filled, _MOST_OPTIONS)
    places = _places(lists, options)
    sizes, ticked = np.array([len(each) for each in filled]), (places > 0).sum(axis=1)
    if len(options) < 2 or cells.counts @ ticked < _LEAST_KNOWN * cells.counts @ sizes:
        return None
    if candidate.names_an_id or recognise(candidate.header.removesuffix("s"), pd.Series(options), 0.0):
        return None
    order = _common_order(places, cells.counts)
    are_numbers = all(type(item) is int for each in loaded if isinstance(each, list) for item in each)
    found = candidate.fact((order, are_numbers), ticked > 0)
    counts = np.append(np.where(ticked, ticked, np.nan), np.nan)
    lengths = candidate.statistics.range(counts[cells.codes])
    if not found or not lengths:
        return None
    options = [options[at] for at in found[0]] if found[0] else options
    has_empty = candidate.fact(True, np.array([each == [] for each in lists]))
    return Ticks(
        forms=[_SOME, _NOTHING] if has_empty else [_SOME],
        parts=[Part(each, [_SOME], Kind.boolean if found[0] else Kind.number) for each in options],
        notation=notation,
        options=options,
        lengths=lengths,
        trimmed=candidate.count((sizes > ticked) & (ticked > 0)),
        are_numbers=found[1],
    )


def _texts(value: Any) -> list[str] | None:
    is_flat = isinstance(value, list) and all(isinstance(each, str) or type(each) is int for each in value)
    return list(map(str, value)) if is_flat else None


def _places(lists: list[list[str] | None], options: list[str]) -> np.ndarray:
    """For each list, where each option stands among the known ones, from 1; or 0."""
    places = np.zeros((len(lists), len(options)), np.int32)
    columns = {each: at for at, each in enumerate(options)}
    known = [[columns[item] for item in each or () if item in columns] for each in lists]
    lengths = np.array([len(each) for each in known], int)
    rows = np.repeat(np.arange(len(known)), lengths)
    places[rows, list(chain.from_iterable(known))] = (
        np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows] + 1
    )
    return places


def _common_order(places: np.ndarray, counts: np.ndarray) -> list[int] | None:
    """The order of the options that nearly every list keeps to, if there is one."""
    rows, options = np.nonzero(places)
    ranked = np.lexsort((places[rows, options], rows))
    rows, options = rows[ranked], options[ranked]
    together, precedes = rows[:-1] == rows[1:], np.zeros((places.shape[1],) * 2)
    np.add.at(precedes, (options[:-1][together], options[1:][together]), counts[rows[1:][together]])
    if np.minimum(precedes, precedes.T).sum() > 0.02 * precedes.sum():
        return None
    earlier = {at: np.flatnonzero(each).tolist() for at, each in enumerate((precedes > precedes.T).T)}
    try:
        return list(TopologicalSorter(earlier).static_order())
    except CycleError:
        return None
