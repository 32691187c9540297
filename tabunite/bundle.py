"""Fitted state as JSON beside named arrays, stored in one safetensors file. Nothing is pickled."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tabunite.errors import TabUniteError
from tabunite.files import atomic_path

FORMAT_VERSION = 1

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Bundle:
    meta: dict[str, Any] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)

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
        header = json.dumps({"format": FORMAT_VERSION, "sha256": self._digest(), "meta": self.meta})
        with atomic_path(path) as partial:
            partial.write_bytes(save(arrays, metadata={"tabunite": header}))

    @classmethod
    def load(cls, path: Path) -> Self:
        damaged = TabUniteError(
            f"{path} is not a whole TabUnite file: it is truncated, damaged or another kind"
        )
        try:
            with safe_open(path, framework="numpy") as stored:
                header = json.loads(stored.metadata()["tabunite"])
                if header["format"] > FORMAT_VERSION:
                    raise TabUniteError(f"{path} was written by a newer TabUnite: upgrade to open it")
                bundle = cls(header["meta"], {key: stored.get_tensor(key) for key in stored.keys()})  # noqa: SIM118
        except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise damaged from error
        if bundle._digest() != header.get("sha256"):
            raise damaged
        return bundle

    def _digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self.meta).encode())
        for key in sorted(self.arrays):
            digest.update(np.ascontiguousarray(self.arrays[key]).data)
        return digest.hexdigest()
