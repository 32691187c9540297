"""Fit a class with `fit` and `sample` and write its samples. Dagster Pipes brings the request."""

import hashlib
import inspect
import os
import pkgutil
import random
import signal
import sys
import sysconfig
import threading
import time
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dagster_pipes import open_dagster_pipes


def main() -> None:
    threading.Thread(target=_end_with_parent, args=[os.dup(0)], daemon=True).start()
    with open_dagster_pipes() as pipes:
        request = pipes.extras
        folder, seed = Path(request["folder"]), request["seed"]
        generator_class = _load(request["generator"])
        _seed_libraries(seed)
        takes_seed = "seed" in inspect.signature(generator_class).parameters
        generator = generator_class(**{**({"seed": seed} if takes_seed else {}), **request["arguments"]})
        started = time.perf_counter()
        generator.fit(pd.read_parquet(folder / "train.parquet"))
        fitted = time.perf_counter()
        pipes.log.info(f"fitted in {fitted - started:.1f} s")
        for index in range(request["samples"]):
            table = generator.sample(request["rows"])
            if not isinstance(table, pd.DataFrame):
                raise TypeError(f"sample must return a pandas DataFrame, not {type(table).__name__}")
            table.to_parquet(folder / f"{index}.parquet", index=False)
        notes = {"fit_seconds": fitted - started, "sample_seconds": time.perf_counter() - fitted}
        pipes.report_custom_message({"notes": notes, "watched": _code_in_use()})


def _end_with_parent(pipe: int) -> None:
    """The parent holds the other end and never writes, so this returns when it dies, however it dies."""
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


def _load(name: str) -> Any:
    source, _, class_name = name.rpartition(":")
    if source.endswith(".py"):
        if not Path(source).is_file():
            raise FileNotFoundError(f"{source}: no such file")
        sys.path.insert(0, str(Path(source).parent))
        return getattr(__import__(Path(source).stem), class_name)
    return pkgutil.resolve_name(name)


def _seed_libraries(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _code_in_use() -> dict[str, str]:
    """SHA-256 by path of each loose source file that was imported, and of each such package's metadata."""
    installed = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    files = {
        vars(module).get("__file__") for module in list(sys.modules.values()) if inspect.ismodule(module)
    }
    paths = [Path(file) for file in files if file and not file.startswith(tuple(installed))]
    # Dagster's own version bears on no row.
    imported = sys.modules.keys() - {"dagster_pipes"}
    for top, names in metadata.packages_distributions().items():
        for name in names if top in imported else ():
            paths += [Path(file.locate()) for file in metadata.files(name) or () if file.name == "METADATA"]
    lasting = [path for path in paths if path.is_absolute() and path.is_file() and not _is_temporary(path)]
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in lasting}


def _is_temporary(path: Path) -> bool:
    """Torch, for one, writes modules into a temporary folder and imports them."""
    return path.is_relative_to(os.environ["TMPDIR"])


if __name__ == "__main__":
    main()
