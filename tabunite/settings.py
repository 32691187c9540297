"""What a user can say about a table and a run: in a TOML file, with flags, or in Python."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError, check_name, unknown_name
from tabunite.privacy.policy import POLICIES


def among(what: str, known: Collection[str]) -> AfterValidator:
    return AfterValidator(lambda name: check_name(what, name, known))


def beside_the_file(path: str, info: ValidationInfo) -> str:
    return (
        str(Path(info.context or ".", Path(path).expanduser()).absolute())
        if info.context and "://" not in path
        else path
    )


def _lines(header: Any) -> str | None:
    if header is None:
        return None
    match = re.fullmatch(r"none|([1-9]\d{0,8})(?:-([1-9]\d{0,8}))?", text := str(header).strip().lower())
    if not match or (match[2] and not 0 <= int(match[2]) - int(match[1]) < 10):
        raise TabUniteError(
            f"header must be a line such as 1, up to ten such as 3-4, or none; not {header!r}"
        )
    return text


ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
FilePath = Annotated[str, AfterValidator(beside_the_file)]
_Texts = Annotated[list[str], ONE_OR_MORE]
_Column = Annotated[str, BeforeValidator(str)]  # a frame's header need not be text
_ColumnOrNone = Annotated[Literal[False] | _Column, Field(union_mode="left_to_right")]
_Number = Annotated[float, Field(strict=False)]
_ADDING = ("kinds", "rules", "drop", "public")  # what flags say of these adds to the file's
_OF_EVERY_TABLE = ("public_names", "header", "encoding", "day_first")


class Keys(BaseModel):
    """A table of a TOML file. Every mistake in it is one line that names its place."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, defer_build=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, keys: Any) -> Any:
        for key in keys if isinstance(keys, dict) else ():
            check_name("key", key, cls.model_fields)
        return keys

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise TabUniteError(f"{path} is not a TOML file in UTF-8: {error}") from error
        except (FileNotFoundError, IsADirectoryError) as error:
            raise TabUniteError(f"{path}: no such settings file") from error
        return cls.parse(keys, path)

    @classmethod
    def parse(cls, keys: Mapping[str, Any], file: Path | None = None) -> Self:
        try:
            return cls.model_validate(dict(keys), context=file and file.parent)
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in first["loc"])
            is_ours = first["type"] == "value_error"
            problem = str(first["ctx"]["error"]) if is_ours else first["msg"].lower()
            parts = (file, place if file or not is_ours else "", problem)
            raise TabUniteError(": ".join(map(str, filter(None, parts)))) from error

    def given(self, of: "type[Keys] | None" = None) -> dict[str, Any]:
        """The keys that were set, or those of them that `of` has too."""
        return self.model_dump(include=set((of or type(self)).model_fields), exclude_unset=True)


class ReferenceSettings(Keys):
    """A foreign key."""

    columns: Annotated[_Texts, Field(min_length=1)]
    table: str
    to: _Texts | None = None  # the columns of `table` that it matches; None: its key
    owns: bool = True  # False: it does not own the row, though it comes first


class TableSettings(Keys):
    """What a table's columns and keys are, and how its file is read."""

    columns: _Texts | None = None  # all that the table should have; None: whichever it has
    # The column that says whose row it is. False: each row is another person. None: found, if people recur.
    person: _ColumnOrNone | None = None
    # Of these five, None leaves it to the database or to inference, and [] or False says that there is none.
    key: _Texts | None = None
    unique: list[_Texts] | None = None
    references: Annotated[list[ReferenceSettings], ONE_OR_MORE] | None = None
    order: _ColumnOrNone | None = None  # the column that puts one person's or one owner's rows in order
    lookup: bool | None = None  # the table describes no person, so it is copied as it is
    history: bool = True  # where people recur in a single table, so do the made-up ones
    kinds: dict[str, Annotated[str, among("kind", list(Kind))]] = {}
    rules: _Texts = []
    drop: _Texts = []
    public: _Texts = []  # columns whose labels are a public list, so that rare ones may come out
    public_names: bool = False  # the column names may come out, though they look personal
    target: _Column | None = None
    target_scale: Annotated[str, among("target scale", ("plain", "log", "log_clipped", "standard"))] = "plain"
    sheet: str | None = None
    header: Annotated[str | None, BeforeValidator(_lines)] = None  # None: found by its look
    encoding: str | None = None
    day_first: bool | None = None

    @property
    def header_lines(self) -> range | None:
        if self.header is None:
            return None
        ends = [int(each) for each in re.findall(r"\d+", self.header)]
        return range(ends[0], ends[-1] + 1) if ends else range(0)

    @property
    def declared_kinds(self) -> dict[str, str]:
        implied = dict.fromkeys(self.public, str(Kind.category))
        return implied | ({self.person: str(Kind.identifier)} if self.person else {}) | self.kinds

    def check_columns(self, names: Iterable[Any]) -> None:
        """Refuse a table that these settings do not describe."""
        found = list(map(str, names))
        expected = found if self.columns is None else self.columns
        changes = {
            "new": [name for name in found if name not in expected and name not in self.drop],
            "missing": [name for name in expected if name not in found],
        }
        if listed := [f"{how}: {', '.join(map(repr, each))}" for how, each in changes.items() if each]:
            raise TabUniteError(
                f"the table's columns are not those of the settings ({'; '.join(listed)}): "
                "look at them with `tabunite inspect`, and update `columns`"
            )
        for key in ("kinds", "drop", "public", "target", "person", "order"):
            named = getattr(self, key) or ()
            for name in [named] if isinstance(named, str) else named:
                may_be_a_part = key != "drop" and name.startswith(tuple(f"{each}." for each in found))
                if name not in found and not may_be_a_part:
                    raise unknown_name(f"{key} column" if isinstance(named, str) else "column", name, found)
        if self.target in self.drop:
            raise TabUniteError(f"column {self.target!r} cannot be both the target and dropped")
        if found and set(found) <= set(self.drop):
            raise TabUniteError("every column is dropped: keep at least one")


class Settings(TableSettings):
    """The settings of one table or of many, and every flag. A command takes the keys that bear on it.

    Among many tables, `person` names a table, and `of_table` gives what is said about each.
    """

    tables: dict[str, TableSettings] = {}
    model: str | None = None  # None: the default model
    effort: str = "normal"
    policy: Annotated[str, among("policy", POLICIES)] = "safe"
    settings: dict[str, Any] = {}  # overrides of the model's recipe
    seed: int | None = Field(default=None, ge=0, strict=False)
    max_seconds: _Number | None = None
    device: str | None = None
    rows: int | None = Field(default=None, ge=1)
    scale: _Number | None = Field(default=None, gt=0, allow_inf_nan=False)  # times as many rows as are real
    replace: bool = False  # tables that are in the output's database or folder already may be replaced
    where: _Texts = []
    balance: str | None = None
    holdout: FilePath | None = None
    thresholds: dict[str, _Number] = {}
    report: FilePath | None = None
    # Differential privacy. The last three are public, and spare the budget that would find them.
    epsilon: _Number | None = Field(default=None, ge=0.001, le=100)
    delta: _Number | None = Field(default=None, ge=1e-15, le=1e-4)
    rows_per_person: int | None = Field(default=None, ge=1, le=10_000)
    labels: dict[str, Annotated[list[_Column], Field(min_length=1)]] = {}
    ranges: dict[str, Annotated[list[_Column], Field(min_length=2, max_length=2)]] = {}

    @model_validator(mode="before")
    @classmethod
    def _one_table(cls, keys: Any) -> Any:
        """What is said of the only table holds at the top too, where the work on one table looks for it."""
        tables = keys.get("tables") if isinstance(keys, dict) else None
        if not isinstance(tables, dict) or len(tables) != 1:
            return keys
        [table] = tables.values()
        own = TableSettings.parse(table).given() if isinstance(table, dict) else {}
        both = {key: _joined(own[key], keys[key]) for key in _ADDING if key in own and key in keys}
        return own | keys | both

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.rows and self.scale:
            raise TabUniteError("give `rows` or `scale`, not both")
        return self

    def check_columns(self, names: Iterable[Any]) -> None:
        if len(self.tables) > 1:
            raise TabUniteError(
                f"the settings describe {len(self.tables)} tables, but the input is one table: "
                "give a folder, a workbook, a database or a dict of frames"
            )
        super().check_columns(names)

    def of_table(self, name: str) -> TableSettings:
        """One of many tables: its own keys, how all files are read, and what flags say of `TABLE.COLUMN`."""
        keys = {key: value for key, value in self.given().items() if key in _OF_EVERY_TABLE}
        keys |= self.tables.get(name, TableSettings()).given()
        for key, entry in self._flagged():
            if entry.startswith(prefix := _prefix(name, key)):
                own = entry.removeprefix(prefix).strip()
                if key in _ADDING:
                    added = {own: self.kinds[entry]} if key == "kinds" else [own]
                    keys[key] = _joined(keys.get(key, type(added)()), added)
                else:
                    keys[key] = own
        return TableSettings.parse(keys)

    def person_table(self) -> str | Literal[False] | None:
        """Among many tables, the one whose rows are the people."""
        return None if self._is_of_the_only_table("person") else self.person

    def check_tables(self, names: Collection[str]) -> None:
        """Refuse many tables that these settings do not describe."""
        person = self.person_table()
        for name in (*self.tables, *([person] if person else [])):
            check_name("table", name, names)
        for key in ("columns", "key", "unique", "references", "lookup", "sheet"):
            if getattr(self, key) is not None and not self._is_of_the_only_table(key):
                raise TabUniteError(f"`{key}` is said of one table, and there are many: use [tables.NAME]")
        for key, entry in self._flagged():
            if not entry.startswith(tuple(_prefix(name, key) for name in names)):
                example = _prefix(next(iter(names)), key) + entry
                raise TabUniteError(f"{key}: say which table {entry!r} is of, as in {example!r}")

    def _is_of_the_only_table(self, key: str) -> bool:
        return len(self.tables) == 1 and all(
            getattr(table, key) == getattr(self, key) for table in self.tables.values()
        )

    def _flagged(self) -> Iterator[tuple[str, str]]:
        """Each column and rule that is named at the top, and was not brought there by `_one_table`."""
        only = next(iter(self.tables.values())) if len(self.tables) == 1 else TableSettings()
        for key in (*_ADDING, "order", "target"):
            said, own = (
                [each] if isinstance(each, str) else each or ()
                for each in (getattr(self, key), getattr(only, key))
            )
            yield from ((key, entry) for entry in said if entry not in own)

    @classmethod
    def load(cls, config: "Config" = None, **overrides: Any) -> "Settings":
        """`config` under those `overrides` that are not None. Rules, kinds and the like add to its own."""
        if isinstance(config, str | PathLike):
            config = cls.read(Path(config))
        keys = (config if isinstance(config, Keys) else cls.parse(config or {})).given(cls)
        if overrides.get("rows") or overrides.get("scale"):  # either wins over the other too
            keys = {key: value for key, value in keys.items() if key not in ("rows", "scale")}
        for key, value in overrides.items():
            if isinstance(value, Mapping):
                keys[key] = keys.get(key, {}) | {str(name): each for name, each in value.items()}
            elif key in ("rules", "drop", "public") and value is not None:
                keys[key] = [*keys.get(key, []), *map(str, [value] if isinstance(value, str) else value)]
            elif value is not None:
                keys[key] = value
        return cls.parse(keys)


def _prefix(table: str, key: str) -> str:
    return f"{table}:" if key == "rules" else f"{table}."


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return first | second if isinstance(second, dict) else second
    return [
        *first,
        *(each for each in (second if isinstance(second, list) else [second]) if each not in first),
    ]


Config = str | PathLike[str] | Mapping[str, Any] | TableSettings | None
