"""A generator as a suite names it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class External:
    generator: str  # file.py:Class or package.module:Class
    python: str | None  # None: the Python that runs TabUnite
    samples: int
    limit_seconds: float | None
    arguments: Mapping[str, Any] = field(default_factory=dict)  # for the class, besides the suite's settings

    def request(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """All of it that bears on the rows."""
        where = {"generator": self.generator, "python": self.python}
        return where | {"samples": self.samples, "arguments": {**self.arguments, **settings}}


def pool_file(sample: int) -> str:
    return f"rows-{sample}.safetensors"
