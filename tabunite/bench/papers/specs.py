"""What each table and figure holds, and how its scores are printed."""

from dataclasses import dataclass

from tabunite.metrics.registry import REGISTRY

RINGS, FORMULAS = "olympic", "formulas"
EPSILON_CURVE = "epsilon_curve"  # the one report that is not the paper's
# The paper ranks all else high first, even beta-recall, which the leaderboard ranks by its ideal.
LOW_FIRST = ["average_error", *(name for name, metric in REGISTRY.items() if metric.best == "low")]


@dataclass(frozen=True)
class Measure:
    """A score is printed as `offset + scale * value`, as the paper prints it."""

    metric: str
    heading: str
    decimals: int
    scale: float = 1
    offset: float = 0


@dataclass(frozen=True)
class Spec:
    name: str
    caption: str
    measures: tuple[Measure, ...]
    datasets: tuple[str, ...] = ()  # a panel for each; none: one panel, with a column for each data set
    is_ranked: bool = True
    unranked_models: tuple[str, ...] = ()
    note: str = ""

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def title(self) -> str:
        return f"{self.label}: {self.caption}"

    @property
    def metrics(self) -> list[str]:
        return [measure.metric for measure in self.measures]


_AUC = Measure("auc", "AUC ↑", 3)
_RMSE = Measure("rmse", "RMSE ↓", 3)
_ALPHA = Measure("alpha_precision", "\N{GREEK SMALL LETTER ALPHA} % ↑", 2, scale=100)
_BETA = Measure("beta_recall", "β % ↑", 2, scale=100)
_SHAPE, _TREND = Measure("shape_error", "error % ↓", 2), Measure("trend_error", "error % ↓", 2)


def _fidelity(name: str, caption: str, measure: Measure) -> Spec:
    # SMOTE interpolates between real rows, so the paper ranks it on utility alone.
    return Spec(name, caption, (measure,), unranked_models=("smote",))


_ALL = [
    Spec("table_1", "Machine learning efficiency", (_AUC, _RMSE)),
    Spec(
        "table_2",
        "Encoding and process, one against another",
        (
            _RMSE,
            Measure("shape_error", "CDE % ↑", 2, scale=-1, offset=100),
            Measure("trend_error", "PCC % ↑", 2, scale=-1, offset=100),
            _ALPHA,
            _BETA,
        ),
        datasets=("census-synthetic", "beijing"),
        note="CDE and PCC are 100 less the shape and trend errors. The paper's Census Synthetic leaks the "
        "target into four columns and ours does not, so those figures are not comparable.",
    ),
    Spec(
        "table_9",
        "Training and sampling times",
        (
            Measure("training_seconds", "training s", 1),
            Measure("training_cpu_seconds", "training CPU s", 1),
            Measure("training_steps", "steps", 0),
            Measure("seconds_per_step", "s a step", 4),
            Measure("sampling_seconds", "sampling s", 2),
            Measure("sampling_cpu_seconds", "sampling CPU s", 2),
        ),
        datasets=("beijing",),
        is_ranked=False,
        note="Our times include reading and writing files, and an external generator's sampling counts as "
        "training. The paper's are from its own hardware and sizes.",
    ),
    _fidelity("table_10", "Error of column-wise density estimation (shape)", _SHAPE),
    _fidelity("table_11", "Error of pair-wise column correlation (trend)", _TREND),
    _fidelity("table_12", "Alpha-precision", _ALPHA),
    _fidelity("table_13", "Beta-recall", _BETA),
    _fidelity("table_14", "Detection by logistic regression", Measure("c2st_logistic", "C2ST ↑", 4)),
    Spec(
        "table_15",
        "Distance to the closest record, on a 50/50 split",
        (Measure("dcr_share", "DCR %", 2, scale=100),),
        is_ranked=False,
        note="The share of rows nearer to a training row than to a test row. The ideal is 50%.",
    ),
    Spec(
        "figure_3",
        "The toys, whose ground truth is known",
        (
            Measure("on_ring_share", "points within 0.1 of their colour's ring, %", 1, scale=100),
            Measure("label_accuracy", "labels that follow from the numbers, %", 1, scale=100),
        ),
        datasets=(RINGS, FORMULAS),
        note="The spread is over the seeds' means, and the rings shown are a model's first sample. The paper "
        "prints no numbers for this figure.",
    ),
    Spec(
        "figure_4",
        "Quality against function evaluations on Adult",
        (_AUC, Measure("average_error", "mean of shape and trend error % ↓", 2)),
        datasets=("adult",),
        note="The paper prints no numbers for this figure. Its figures here are those of its Tables 1, 10 "
        "and 11, at each model's usual number of steps.",
    ),
    Spec(
        EPSILON_CURVE,
        "Error on triples of columns against the privacy budget",
        (Measure("triple_error", "error on triples % ↓", 2),),
        is_ranked=False,
        note="AIM and MST are given the real labels and real quantile bins outside their budget. The model "
        "`private` pays for its own.",
    ),
]
SPECS = {spec.name: spec for spec in _ALL}
