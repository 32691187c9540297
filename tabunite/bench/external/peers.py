"""The generators of other projects that TabUnite ships adapters for, and their environments."""

import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tabunite.bench.external.description import External
from tabunite.environment import variables
from tabunite.errors import TabUniteError, check_name

ADAPTERS = Path(__file__).with_name("adapters")

# The pip commands that build each environment.
ENVIRONMENTS = {
    "synthcity": [
        # It needs torch < 2.3 and NumPy < 2. Uncapped, the others are releases that fail beside those.
        "install synthcity==0.2.12 opacus<1.5.4 transformers<5 pyarrow<22 datasets>=4 dagster-pipes"
    ],
    "argn": [
        "install mostlyai-engine==2.7.3 dagster-pipes",
        "uninstall --yes torchvision torchaudio",  # unused, and they fail to import beside a CPU-only torch
    ],
    "dpmm": ["install dpmm==0.1.9 pyarrow<22 dagster-pipes"],  # it needs Python 3.11, and NumPy < 2
}


@dataclass(frozen=True)
class Peer:
    environment: str
    adapter: str
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def completing(self, asked: External) -> External:
        python = asked.python or str(python_of(self.environment))
        return replace(asked, generator=str(ADAPTERS / self.adapter), python=python, arguments=self.arguments)


PEERS = {"argn": Peer("argn", "tabular_argn.py:Argn")} | {
    f"synthcity-{plugin.replace('_', '-')}": Peer(
        "synthcity", "synthcity_plugin.py:Plugin", {"plugin": plugin}
    )
    for plugin in ("arf", "bayesian_network", "nflow", "ctgan", "tvae", "ddpm")
}
PEERS |= {
    method: Peer("dpmm", "dpmm_marginals.py:Marginals", {"method": method}) for method in ("aim", "mst")
}


def python_of(environment: str) -> Path:
    folder = (variables().peers or variables().home / "peers").absolute()
    return folder / environment / "bin" / "python"


def build_environment(name: str, base_python: str = sys.executable) -> Path:
    check_name("peer", name, ENVIRONMENTS)
    python = python_of(name)
    commands = [[base_python, "-m", "venv", str(python.parents[1].resolve())]]
    commands += [[str(python), "-m", "pip", "--quiet", *line.split()] for line in ENVIRONMENTS[name]]
    for command in commands:
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            raise TabUniteError(f"could not build the environment of {name}: {' '.join(command[1:])} failed")
    return python
