"""JSON Lines, and JSON files that hold one array of records."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.errors import TabUniteError
from tabunite.io.base import COMPRESSIONS, StoredTable, table_suffix
from tabunite.io.layout import Layout
from tabunite.io.limits import check_cell_length, check_limits, check_unpacked, most_unpacked
from tabunite.io.variables import Variable
from tabunite.text.formats import TextFormat, parse_labels, spell_column

_FORM = "it should hold one record a line, or one array of records"
_BYTES_A_VALUE = 32  # the least that one takes once parsed
_dumps = partial(json.dumps, ensure_ascii=False)


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], StoredTable]]:
    records = _records(path, _text(path, encoding))
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_limits(len(records), len(names), path)
    check_unpacked(8 * len(records) * len(names), path)  # each record may have keys of its own
    columns, variables = {}, {}
    for name in names:
        try:
            columns[name], is_json = _column([record.get(name) for record in records])
        except UnicodeEncodeError:
            raise TabUniteError(f"{path}, column {name!r}: a text holds half of a character") from None
        variables[name] = Variable(is_json=is_json)
        if pa.types.is_string(columns[name].type):
            check_cell_length(pc.max(pc.binary_length(columns[name])).as_py(), f"{path}, column {name!r},")
    if len(records) == 1 and any(each.is_json for each in variables.values()):
        raise TabUniteError(f"{path} is one nested object: {_FORM}")
    return {"": lambda: StoredTable(path, pa.table(columns), Layout(variables=variables), "per column")}


def _text(path: Path, encoding: str | None) -> str:
    with pa.input_stream(path) as stream:  # unpacks by the file's extension
        data = b"".join(islice(iter(lambda: stream.read(2**24), b""), most_unpacked(path) // 2**24 + 1))
    check_unpacked(len(data), path)
    if path.suffix.lower() in COMPRESSIONS:
        check_unpacked(_BYTES_A_VALUE * sum(map(data.count, (b",", b"\n", b"{", b"["))), path)
    try:
        return data.decode(encoding or json.detect_encoding(data)).removeprefix("\ufeff")
    except (UnicodeDecodeError, LookupError):
        advice = "save it as UTF-8, or give its --encoding"
        raise TabUniteError(f"{path} is not text in {encoding or 'UTF-8'}: {advice}") from None


def _records(path: Path, text: str) -> list[dict[str, Any]]:
    def record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            name = Counter(name for name, _ in pairs).most_common(1)[0][0]
            raise TabUniteError(f"{path} has a record with two keys called {name!r}: give each its own name")
        return found

    decode = json.JSONDecoder(object_pairs_hook=record).raw_decode
    records, at, next_value = [], 0, re.compile(r"\S").search
    try:
        while start := next_value(text, at):
            value, at = decode(text, start.start())
            records.append(value)
    except json.JSONDecodeError as error:
        raise TabUniteError(f"{path} is not JSON at line {error.lineno}: {error.msg}") from None
    except TabUniteError:
        raise
    except (RecursionError, ValueError) as error:
        raise TabUniteError(f"{path} holds a value that is too deep or too long") from error
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    if not all(isinstance(each, dict) for each in records):
        raise TabUniteError(f"{path} holds values without names: {_FORM}")
    return records


def _column(values: list[Any]) -> tuple[pa.Array, bool]:
    """The cells, and whether they had to become text to share a type."""
    sorts = set(map(type, values)) - {type(None)}
    if sorts == {str}:  # a label that is spelled in two ways is one label, as in CSV
        cells = pa.array(values, pa.string())
        return pc.coalesce(pa.array(parse_labels(cells)[0], pa.string()), cells), False
    if sorts in ({bool}, {float}, set()):
        return pa.array(values, from_pandas=True), False
    if sorts <= {int, float}:
        for sort in (pa.float64(),) if float in sorts else (pa.int64(), pa.uint64()):
            with suppress(OverflowError, pa.ArrowInvalid):
                return pa.array(values, sort, from_pandas=True), False
    return pa.array(map(_as_text, values), pa.string()), True


def _as_text(value: Any) -> str | None:
    if isinstance(value, float):  # JSON has no word for these two
        return None if math.isnan(value) else repr(value).replace("inf", "1e999")
    return value if value is None or isinstance(value, str) else _dumps(value)


def sink(frames: Iterable[pd.DataFrame], layout: Layout, path: Path, target: Path) -> None:
    opening, between, closing = (
        ("[\n", ",\n", "\n]\n") if table_suffix(target) == ".json" else ("", "\n", "\n")
    )
    with pa.output_stream(path, compression=COMPRESSIONS.get(target.suffix.lower())) as stream:
        stream.write(opening.encode())
        for at, frame in enumerate(filter(len, frames)):
            members = [
                pc.binary_join_element_wise(_dumps(str(name)), _tokens(column, str(name), layout), ":")
                for name, column in frame.items()
            ]
            rows = pc.binary_join_element_wise("{", pc.binary_join_element_wise(*members, ","), "}", "")
            stream.write((between * (at > 0) + between.join(rows.to_pylist())).encode())
        stream.write(closing.encode())


def _tokens(column: pd.Series, name: str, layout: Layout) -> pa.Array:
    """Each cell as JSON. A number keeps all its digits, which it would not as a float."""
    element = pd.api.types.infer_dtype(column.dropna().astype(object))
    if element == "boolean":
        return pc.if_else(pa.array(column.astype("boolean")), "true", "false").fill_null("null")
    is_number = element in ("integer", "floating", "mixed-integer-float", "decimal")
    text_format = TextFormat() if is_number else layout.text_formats.get(name, TextFormat())
    text = spell_column(column, text_format)
    if is_number:
        return pc.replace_substring_regex(text, "^(-?)(?i:inf.*)$", r"\11e999").fill_null("null")
    coded, is_json = pc.dictionary_encode(text), layout.variables.get(name, Variable()).is_json
    words = [x if is_json and _is_json(x) else _dumps(x) for x in coded.dictionary.to_pylist()]
    return pa.array(words, pa.string()).take(coded.indices).fill_null("null")


def _is_json(text: str) -> bool:
    try:
        # `int` refuses NaN and Infinity, which are not JSON.
        return not isinstance(json.loads(text, parse_constant=int), str | None) and "\n" not in text
    except ValueError:
        return False
