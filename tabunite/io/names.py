"""Column names reach every model and output as they are, so they are checked like cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from tabunite.columns.dtypes import unwrap
from tabunite.columns.personal import header_words, holds_personal
from tabunite.errors import TabUniteError
from tabunite.io.layout import Layout, in_runs
from tabunite.io.likeness import HINT, Likeness
from tabunite.io.wording import FIELD_WORDS, field_share
from tabunite.settings import TableSettings

_COMPARED_ROWS, _FEW_LABELS = 100, 3
_QUOTED = re.compile(r"""(?<!\w)(['"])(.+?)\1(?!\w)""")
_PUBLIC = "if the names are public, say --public-names"


def check_names(frame: pd.DataFrame, settings: TableSettings) -> None:
    """Refuse names that are personal values or a row of the table. The message quotes none of them."""
    names = [str(name) for name in frame.columns]
    check_duplicates(names)
    if settings.public_names:
        return
    layout = Layout.of(frame)  # a text file's header was judged before, and a database has none
    if not (layout.suffix or layout.declared or frame.empty) and _are_a_row(frame, names):
        raise TabUniteError(
            "the column names look like a row of the table, which the output would repeat: read the "
            f"table again without a header (header=None in pandas); {_PUBLIC}"
        )
    if len(places := np.flatnonzero(are_personal(names) & ~np.isin(names, settings.drop))):
        raise TabUniteError(
            f"the name of column {in_runs(places + 1)} holds a personal value, which the output would "
            f"repeat: rename or drop it; if the file has no header, say --header none; {_PUBLIC}"
        )


@contextmanager
def hiding_personal(settings: TableSettings, *headers: Iterable[object]) -> Iterator[None]:
    """Errors from within hold no personal name, be it one of these headers or anything that they quote."""
    try:
        yield
    except TabUniteError as error:
        if not settings.public_names:
            error.args = (_without_personal(str(error), [list(map(str, each)) for each in headers]),)
        raise


def _without_personal(message: str, headers: list[list[str]]) -> str:
    places = {names[at]: at + 1 for names in headers if names for at in np.flatnonzero(are_personal(names))}
    for name in sorted(places, key=len, reverse=True):
        whole = rf"(?<![^\W_])(?:{re.escape(repr(name))}|{re.escape(name)})(?![^\W_])"
        message = re.sub(whole, f"(the personal name of column {places[name]})", message)
    return _QUOTED.sub(lambda text: "(a personal name)" if are_personal([text[2]])[0] else text[0], message)


def are_personal(names: Sequence[str]) -> np.ndarray:
    """`Ann Lee hours` is, and `Max Speed` is not. Neither is a lone `Mark`, unless it is among others."""
    spaced = [name if "@" in name else name.replace("_", " ") for name in names]
    rests = [[word for word in name.split() if header_words(word) not in FIELD_WORDS] for name in spaced]
    found = holds_personal(pd.Series([" ".join(rest) for rest in rests], dtype=object))
    is_lone = np.array([len(rest) == 1 and rest[0].isascii() and rest[0].isalpha() for rest in rests], bool)
    others = {rest[0] for rest, is_one in zip(rests, found & is_lone, strict=True) if is_one}
    return found & (~is_lone | (len(others) > 2))


def check_duplicates(names: Sequence[str], source: object = "the table") -> None:
    """Only a plain name is quoted, because a row of data that is taken for a header has twins too."""
    for name, count in Counter(names).most_common(1):
        if count > 1:
            is_plain = field_share(name) >= 0.5 or re.fullmatch(r"[a-z]\w?|[A-Z]\d?|[a-z]+_[a-z_]+", name)
            called = f"called {name!r}" if is_plain and not are_personal([name])[0] else "of one name"
            places = in_runs(np.flatnonzero([each == name for each in names]) + 1)
            raise TabUniteError(
                f"{source} has {count} columns {called} (columns {places}): give each its own name, "
                "or say with --header which lines the header is on"
            )


def _are_a_row(frame: pd.DataFrame, names: list[str]) -> bool:
    if frame.columns.inferred_type == "integer":
        return False  # as pandas numbers them, or a pivot
    head = [unwrap(column, parse_text=False)[0] for _, column in frame.head(_COMPARED_ROWS).items()]
    texts = [[str(cell).strip() for cell in each.astype(object).mask(each.isna(), "")] for each in head]
    places = np.arange(len(head[0]))
    likeness = Likeness(np.array(texts, object).T, places, np.ones(len(places), bool))
    verdict = likeness.judge(["" if name.startswith("Unnamed: ") else name for name in names])
    # A column may well be named after one of its labels, and a few common labels point to nobody.
    alike = np.flatnonzero(verdict.scores > HINT)
    are_labels = all(names[at] in texts[at] and not likeness.valued[at] for at in alike)
    return verdict.is_data and not (are_labels and len(alike) <= _FEW_LABELS)
