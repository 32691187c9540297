"""Every public data set by name. Readers are named, not imported, so that looking one up loads no pandas."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.datasets.sources import Publication
from tabunite.errors import check_name
from tabunite.io.locations import Url


@dataclass(frozen=True)
class Dataset:
    name: str
    reader: str  # module:function, from the raw files' folder to a table, or to (train, test)
    kinds: dict[str, str] = field(default_factory=dict)
    target: str | None = None
    target_scale: str = "plain"
    source: Publication | None = None  # None: the reader needs no download
    credit: str = ""
    derivation: str | None = None  # module:function, from the raw files' folder to the table that is read
    test_share: float | None = None  # None: the publisher's own split, or else a tenth
    files: dict[str, Path] = field(default_factory=dict)  # a user's own: "table", and perhaps "holdout"
    settings: dict[str, Any] = field(default_factory=dict)  # of a user's own table; see `TableSettings`
    of: str | None = None  # the data set of which this is another split, or a subset
    train_rows: int | None = None  # a subset keeps only this many training rows
    urls: dict[str, Url] = field(default_factory=dict)  # as `files`, for those that are a server's database
    is_related: bool = False  # it has many tables, and `settings` are those of a settings file

    def settings_for(self, *keys: str) -> dict[str, Any]:
        """Only these, so that a change to another leaves a step's result standing."""
        return {key: self.settings[key] for key in keys if self.settings.get(key) not in (None, [], {})}

    @property
    def is_private(self) -> bool:
        return bool(self.files or self.urls)


def _listed(name: str, keys: dict[str, Any]) -> Dataset:
    keys |= {key: f"{__package__}.{keys[key]}" for key in ("reader", "kinds", "derivation") if key in keys}
    if source := keys.get("source"):
        members = {member: sha256 or None for member, sha256 in source.pop("members").items()}
        keys["source"] = Publication(members=members, **source)
    return Dataset(name, **keys | ({"kinds": resolve_name(keys["kinds"])} if "kinds" in keys else {}))


def _catalog(file: str, **common: Any) -> dict[str, Dataset]:
    listing = tomllib.loads(Path(__file__).with_name(file).read_text(encoding="utf-8"))
    return {name: _listed(name, keys | common) for name, keys in listing.items()}


DATASETS = _catalog("catalog.toml") | _catalog("related.toml", is_related=True)


def get_dataset(name: str) -> Dataset:
    return DATASETS[check_name("data set", name, DATASETS)]
