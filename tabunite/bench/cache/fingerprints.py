"""Fingerprints of values and of code, the parts of a cache key.

A module's fingerprint covers every project module that it imports, however lazily, and the versions of the
libraries that those import. It is read from source, so taking it imports nothing.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata, util
from pathlib import Path
from typing import Any

from tabunite.files import write_text
from tabunite.hashing import file_sha256

_DATA_SUFFIXES = {".css", ".csv", ".html", ".j2", ".jinja", ".js", ".json", ".txt"}
_PACKAGE = Path(__file__).parents[2]
_PARSER = sys.version, file_sha256(Path(__file__))


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


class Code:
    """The source of one package, each file read once.

    Parsing it is most of a cached run's time, so what each file gave is kept in `memory`, by its bytes.
    """

    def __init__(self, package: Path = _PACKAGE, memory: Path | None = None) -> None:
        self._package, self._memory, self._has_news = package, memory, False
        self._modules: dict[str, tuple[str, set[str]]] = {}
        self._fingerprints = cache(self._fingerprint)

    def fingerprint(self, modules: Iterable[str]) -> str:
        return self._fingerprints(frozenset(modules))

    def _fingerprint(self, modules: frozenset[str]) -> str:
        return fingerprint(list(self.parts(modules).values()))

    def parts(self, modules: Iterable[str]) -> dict[str, dict[str, Any]]:
        """The fingerprint of each module that these reach, and the versions of each library."""
        reached = self.reach(modules)
        if self._memory and self._has_news:
            self._has_news = False
            with suppress(OSError):  # as when there is no store yet
                write_text(self._memory, json.dumps(self._parsed))
        libraries = {name.partition(".")[0] for module in reached for name in self._read(module)[1]}
        # Without the build, such as +cpu, so that machines with and without a GPU share their results.
        versions = {
            name: [version.partition("+")[0] for version in library_versions(name)]
            for name in libraries - {self._package.name}
        }
        return {"code": {module: self._read(module)[0] for module in reached}, "library": versions}

    def reach(self, modules: Iterable[str]) -> set[str]:
        """These modules and all of the package's own that they import."""
        reached: set[str] = set()
        waiting = list(modules)
        while waiting:
            name = waiting.pop()
            if name not in reached and self._path(name):
                reached.add(name)
                waiting += [*self._read(name)[1], name.rpartition(".")[0]]
        return reached

    def _path(self, module: str) -> Path | None:
        # The top __init__ only re-exports, lazily; counting it would tie every stage to every export.
        top, *parts = module.split(".")
        if top != self._package.name or not parts:
            return None
        stem = self._package.joinpath(*parts)
        return next(
            (path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None
        )

    def _read(self, module: str) -> tuple[str, set[str]]:
        if module not in self._modules:
            path = self._path(module)
            assert path is not None
            tree, names = self._parse(module, path)
            data = _data_files(path.parent) if path.name == "__init__.py" else {}
            self._modules[module] = fingerprint([tree, data]), {self._exports.get(x, x) for x in names}
        return self._modules[module]

    def _parse(self, module: str, path: Path) -> tuple[str, list[str]]:
        """The fingerprint of what runs in a file, and the names that it imports."""
        source = path.read_bytes()
        version = fingerprint([_PARSER, path.name, hashlib.sha256(source).hexdigest()])
        if self._parsed.get(module, [None])[0] != version:
            tree = _WhatRuns().visit(ast.parse(source, path))
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            names = sorted(set(_imported_names(tree, package)))
            self._parsed[module], self._has_news = [version, fingerprint(ast.dump(tree)), names], True
        return self._parsed[module][1], self._parsed[module][2]

    @cached_property
    def _parsed(self) -> dict[str, list[Any]]:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._memory.read_bytes())) if self._memory else {}
        return {}

    @cached_property
    def _exports(self) -> dict[str, str]:
        """The module behind each name that the top __init__ offers."""
        tree = ast.parse((self._package / "__init__.py").read_bytes())
        return {
            f"{self._package.name}.{alias.name}": node.module
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }


class _WhatRuns(ast.NodeTransformer):
    """Drops docstrings and what only a type checker reads. Comments and layout never reach the tree."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> Any:
        is_for_types = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
        return node.orelse if is_for_types else self.generic_visit(node)


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = util.resolve_name("." * node.level + (node.module or ""), package)
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)  # each may be a module


def _data_files(folder: Path) -> dict[str, Any]:
    """Templates and the like, which count as the code of the subpackage that holds them."""
    files: dict[str, Any] = {}
    for path in folder.iterdir():
        if path.suffix in _DATA_SUFFIXES:
            files[path.name] = file_sha256(path)
        elif path.is_dir() and not (path / "__init__.py").exists() and (inner := _data_files(path)):
            files[path.name] = inner
    return files


@cache
def library_versions(top_level_name: str) -> list[str]:
    return sorted({metadata.version(name) for name in _distributions().get(top_level_name, [])})


_distributions = cache(metadata.packages_distributions)
