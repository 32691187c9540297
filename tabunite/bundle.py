"""Fitted state as JSON beside named arrays, stored in one safetensors file. Nothing is pickled."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tabunite.errors import TabUniteError
from tabunite.files import atomic_path

FORMAT_VERSION = 2

Arrays = dict[str, np.ndarray]
T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


def revive(sort: type[T], state: Mapping[str, Any]) -> T:
    """The dataclass, with those inside it, that `dataclasses.asdict` gave this state for."""
    return _adapter(sort).validate_python(state)


def tagged(parts: Iterable[Any], tags: Mapping[str, type]) -> list[dict[str, Any]]:
    """The state of each dataclass, with the tag that a file calls its class by."""
    tag_of = {sort: tag for tag, sort in tags.items()}
    return [{"tag": tag_of[type(part)], **asdict(part)} for part in parts]


def damaged(path: Path) -> TabUniteError:
    return TabUniteError(f"{path} is not a whole TabUnite file: it is truncated, damaged or another kind")


@dataclass(frozen=True)
class Bundle:
    meta: dict[str, Any] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)
    version: int = FORMAT_VERSION  # of the file that it was read from

    @classmethod
    def join(cls, **parts: "Bundle") -> Self:
        """One bundle that holds several; `part` takes them out again."""
        arrays = {
            f"{name}/{key}": array for name, part in parts.items() for key, array in part.arrays.items()
        }
        return cls({name: part.meta for name, part in parts.items()}, arrays)

    def part(self, name: str) -> "Bundle":
        prefix = f"{name}/"
        arrays = {key.removeprefix(prefix): a for key, a in self.arrays.items() if key.startswith(prefix)}
        return Bundle(self.meta[name], arrays)

    def save(self, path: Path) -> None:
        arrays = {key: np.require(array, requirements="C") for key, array in self.arrays.items()}
        # One header entry: safetensors shuffles several, and equal state must give equal bytes.
        header = json.dumps({"format": self.version, "sha256": self._digest(), "meta": self.meta})
        with atomic_path(path) as partial:
            partial.write_bytes(save(arrays, metadata={"tabunite": header}))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, framework="numpy") as stored:
                header = json.loads(stored.metadata()["tabunite"])
                arrays = {key: stored.get_tensor(key) for key in stored.keys()}  # noqa: SIM118
            bundle = cls(header["meta"], arrays, header["format"])
            is_newer, is_whole = bundle.version > FORMAT_VERSION, bundle._digest() == header["sha256"]
        except (SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
            raise damaged(path) from error
        if is_newer:
            raise TabUniteError(f"{path} was written by a newer TabUnite: upgrade to open it")
        if not is_whole:
            raise damaged(path)
        return bundle

    def _digest(self) -> str:
        arrays = sorted(self.arrays.items())
        described = [self.version, self.meta, [(key, array.dtype.str, array.shape) for key, array in arrays]]
        # Format 1 vouched for the tensors' bytes alone, and not for their names, dtypes and shapes.
        digest = hashlib.sha256(json.dumps(self.meta if self.version == 1 else described).encode())
        for _, array in arrays:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()
