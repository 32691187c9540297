import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

from tabunite import metrics
from tabunite.metrics.registry import RELATED_SCORERS, SCORERS

PRIVACY_ALONE = """
import sys
from tabunite.metrics.registry import PRIVACY_METRICS
from tabunite.metrics.scoring import score
from tests.metrics.customers import customers

real = customers(100, 1)
assert score(real, real, customers(50, 2), only=PRIVACY_METRICS).metrics["copied_share"] == 1
assert "xgboost" not in sys.modules
"""


def test_the_registry_names_every_scorer_and_no_other():
    files = Path(metrics.__file__).parent.glob("*/[!_]*.py")
    modules = [resolve_name(f"tabunite.metrics.{file.parent.name}.{file.stem}") for file in files]
    modules = [module for module in modules if not module.__name__.endswith(".scoring")]
    written = {each for module in modules for name, each in vars(module).items() if name.startswith("score_")}
    assert written == {resolve_name(scorer) for scorer in (SCORERS | RELATED_SCORERS).values()}


def test_privacy_is_scored_without_xgboost():
    subprocess.run([sys.executable, "-c", PRIVACY_ALONE], check=True, cwd=Path(__file__).parents[2])
