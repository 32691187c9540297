"""Which tables plainly describe no person, and so may be copied. A wrong yes is a leak, so doubt says no."""

import re
from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from tabunite.columns import subjects
from tabunite.columns.personal import holds_personal, recognise
from tabunite.keys import TableKeys
from tabunite.personal import headers, lexicon
from tabunite.personal.names import NameEvidence
from tabunite.personal.vocabulary import THINGS
from tabunite.personal.words import WORD, fold
from tabunite.schema.keys import names
from tabunite.schema.keys.profiles import ColumnProfile, TableProfile

_PUBLIC = (
    "country|nation|continent|region|state|province|county|district|city|municipality|territory|airport|airline"
    "|carrier|currency|language|timezone|land|pays|pais|stadt|ville|ciudad"
)
_VOCABULARY = (
    "type|kind|category|subcategory|class|status|genre|level|tier|priority|severity|method|channel|reason|role"
    "|colou?r|size|industry|sector|segment|specialty|speciality|code|icd|diagnosis|format|calendar|date"
    "|kategorie|categorie|categoria|tipo|typ"
)
# Lists of a firm's own things. One that a table has as its only parent is what that table's rows are about.
_CATALOGUE = (
    "product|item|plan|store|shop|branch|warehouse|department|dept|ward|course|brand|service|drug|tag"
)
_MOST_PUBLIC, _MOST_OWN = 100_000, 100  # rows
_LABEL = r"^(?:name|label|title|description|desc|descr|value|text|bezeichnung|nom|nombre|nome|libelle)?$"
_IMPERSONAL = (
    rf"\b(?:{_PUBLIC}|{_VOCABULARY}|{_CATALOGUE}|\w*zone|capital|symbol|iso|abbr\w*|unit|chapter|wing|floor)"
    r"(?: name)?$"
)
_SOMEBODY = (
    r"\b(?:head|mgr|boss|chief|chair|admin|responsible|initials|creator|editor|founder|ceo|\w*leiter\w*)\b"
)
_NAMED_AFTER_PEOPLE = 0.25  # the share of a list of places that may be
_EXAMINED = 500


def lookup_reason(
    table: TableProfile,
    tables: Mapping[str, TableProfile],
    keys: Mapping[str, TableKeys],
    left_out: Collection[str],
) -> str:
    """Why the table is a lookup if all that it refers to are. Empty if it is none."""
    if not table.rows or names.is_of_people(" ".join(table.nouns)):
        return ""
    uses = [
        (name, each) for name in keys for each in keys[name].references if each.table == table.name != name
    ]
    is_shared = any(
        tables[name].columns[each.columns[0]].filled >= 2 * len(tables[name].columns[each.columns[0]].values)
        for name, each in uses
    )
    is_never_alone = all(
        any(each.table not in (table.name, name) for each in keys[name].references) for name, _ in uses
    )
    most = _MOST_PUBLIC if is_shared else _MOST_OWN // 5 if uses or _is_of(table, _PUBLIC) else 0
    if _is_of(table, f"{_PUBLIC}|{_VOCABULARY}"):
        reason = "its name says that it lists places or terms" * (table.rows <= most)
    elif _is_of(table, _CATALOGUE):
        reason = "it is a short list of things" * (is_shared and is_never_alone and table.rows <= _MOST_OWN)
    else:
        reason = "it only gives a few codes their labels" * (
            is_shared and _is_glossary(table, keys[table.name])
        )
    if not reason or not _has_labels(table) or any(concerns(table, keys[table.name], left_out)):
        return ""
    return f"{reason}, and no column may be about a person"


def _is_of(table: TableProfile, nouns: str) -> bool:
    return bool(table.nouns and re.fullmatch(f"(?:{nouns})(?:e?n)?", table.nouns[-1]))


def _has_labels(table: TableProfile) -> bool:
    """Each row of a list has a name or a code of its own, and a record of an event has none."""
    sort = "moment" if _is_of(table, "calendar|date") else "text"
    return any(
        each.sort == sort
        and len(each.values) >= 0.8 * table.rows
        and (not each.is_id_like or each.says("code"))
        for each in table.columns.values()
    )


def _is_glossary(table: TableProfile, keys: TableKeys) -> bool:
    labels = [each for name, each in table.columns.items() if name not in keys.key]
    return (
        table.rows <= _MOST_OWN
        and len(labels) == len(keys.key) == 1
        and labels[0].sort == "text"
        and labels[0].is_unique
        and _are_plain_words(_texts(labels[0]))
    )


def concerns(table: TableProfile, keys: TableKeys, left_out: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Each column that is or may be about a person, with whether it plainly is."""
    referring = {name for each in keys.references for name in each.columns}
    has_label = False
    for name, column in table.columns.items():
        if name in referring or name in left_out or not column.cells.notna().any():
            continue
        # In a table of customer types, `customer_type_name` names no customer.
        own = re.sub(
            rf"\b{re.escape(' '.join(table.nouns))}\b", "", " ".join(map(names.singular, column.words))
        )
        header = " ".join(own.split())
        is_key, texts = name in keys.key, _texts(column)
        is_label = bool(re.search(_LABEL, header)) or not (has_label or is_key or re.search(r"\w\w", header))
        has_label |= is_label and column.sort == "text" and not is_key
        if _is_personal(header, texts, column, is_place=is_label and _is_of(table, _PUBLIC)):
            yield name, True
        elif _is_doubtful(header, texts, column, is_label or is_key):
            yield name, False


def _texts(column: ColumnProfile) -> pd.Series:
    return pd.Series(column.values.astype(str), dtype=object)


def _is_personal(header: str, texts: pd.Series, column: ColumnProfile, is_place: bool) -> bool:
    is_summary = re.search(rf"{subjects.SUMMARY}|\b(?:min|max|count|number of)\b", header)
    is_trait = re.search(f"{subjects.TRAIT}|{subjects.BIRTH}|{subjects.STANDING}", header)
    is_somebody = headers.is_role(" ".join(names.nouns(tuple(header.split())))) or re.search(
        f"{subjects.SUBJECT_ID}|{subjects.STAFF}|{_SOMEBODY}", header
    )
    is_named = header != "name" and headers.is_name(header) and headers.role_in(header)
    if ((is_trait or is_somebody) and not is_summary) or is_named or headers.sorts_named(header):
        return True
    if not _holds_text(column):
        return False
    some = texts.iloc[:: max(1, len(texts) // _EXAMINED)]
    if recognise("place name", some, 1.0) or texts.str.contains(r"@\w|\d[\d ()-]{8}").any():
        return True
    if is_place:
        return bool(holds_personal(some).mean() > _NAMED_AFTER_PEOPLE)
    return bool(holds_personal(texts).any())


def _holds_text(column: ColumnProfile) -> bool:
    is_plain = pd.api.types.infer_dtype(column.cells.dropna().astype(object)) in (
        "integer", "floating", "mixed-integer-float", "decimal", "boolean", "date", "datetime", "datetime64",
    )  # fmt: skip
    return not is_plain and column.sort != "moment"


def _is_doubtful(header: str, texts: pd.Series, column: ColumnProfile, is_label: bool) -> bool:
    if not _holds_text(column):
        is_long = column.sort == "whole" and texts.str.len().min() >= 8 and not column.says(subjects.MOMENT)
        is_strange_id = column.is_id_like and not is_label and not re.search(_IMPERSONAL, header)
        return bool((is_long and not column.says(subjects.QUANTITY)) or is_strange_id)
    if pd.api.types.infer_dtype(column.cells.dropna().astype(object)) != "string":
        return True  # a picture or a record may hold anything
    is_vouched = is_label or re.search(_IMPERSONAL, header)
    worded = texts[texts.str.contains(r"[^\W\d_]{2}")]
    if worded.empty:
        return not is_vouched and bool(texts.str.contains(r"\d{6}").any())
    if is_vouched:
        return NameEvidence(worded.head(_EXAMINED).tolist()).sort() is not None
    return not _are_plain_words(worded) or column.says(r"\b(?:note|comment|remark|memo)s?\b")


def _are_plain_words(texts: pd.Series) -> bool:
    """Whether nearly all are made of everyday words or places, and few of those are also names."""
    some = [[fold(word) for word in WORD.findall(text)] for text in texts.head(_EXAMINED)]
    known = [
        " ".join(words) in lexicon.places()
        or any(lexicon.is_ordinary(each) or each in THINGS for each in words)
        for words in some
    ]
    named = [all(lexicon.is_given(each) or lexicon.is_family(each) for each in words) for words in some]
    return sum(known) >= 0.7 * len(some) and sum(named) <= 0.5 * len(some)
