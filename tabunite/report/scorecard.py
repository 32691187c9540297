"""The table of scores beside their yardsticks, the same in the terminal and on the page."""

from dataclasses import dataclass

from tabunite.evaluation import Evaluation

HEADINGS = ("Synthetic", "Real rows", "Shuffled", "Copy", "Ideal", "Limit")
_PERCENT, _FRACTION, _SHARE = "{:.2f}%", "{:,.3f}", "{:.1%}"

# Metric name: title, format, and how to read it.
_GROUPS = {
    "Fidelity": {
        "c2st_xgboost": ("XGBoost C2ST", _FRACTION, "1 when boosted trees cannot tell the tables apart"),
        "c2st_logistic": (
            "Logistic C2ST",
            _FRACTION,
            "The same with a linear model, which misses most faults",
        ),
        "shape_error": ("Shape error", _PERCENT, "Gap between single columns; lower is better"),
        "missing_error": ("Empty-cell error", _PERCENT, "Gap between shares of empty cells; lower is better"),
        "trend_error_shared_bins": (
            "Trend error, shared bins",
            _PERCENT,
            "Gap between pairs; lower is better",
        ),
        "trend_error": ("Trend error", _PERCENT, "The same with each table's own bins, as published"),
        "alpha_precision": ("Alpha-precision", _FRACTION, "1 when rows are as typical as real ones"),
        "beta_recall": ("Beta-recall", _FRACTION, "Coverage: fresh real rows get about 0.5, copies 1"),
        "invalid_share": (
            "Invalid values",
            _SHARE,
            "Cells that the real column rules out, in the worst column",
        ),
    },
    "Utility": {
        "auc": ("AUC", _FRACTION, "Trained on the table, tested on the holdout; higher is better"),
        "rmse": ("RMSE", _FRACTION, "Trained on the table, tested on the holdout; lower is better"),
    },
    "Privacy": {
        "copied_share": ("Copied rows", _SHARE, "Equal to a training row in every scored column"),
        "near_copy_share": (
            "Near copies",
            _SHARE,
            "Three times closer to one training row than to any other",
        ),
        "matched_count_share": (
            "Matched repeats",
            _SHARE,
            "Repeating real rows that repeat exactly as often",
        ),
        "personal_share": (
            "Real personal values",
            _SHARE,
            "Real names, contacts or text, in the worst column",
        ),
        "dcr_share": ("DCR share", _SHARE, "Rows nearer to a training row than to any holdout row"),
        "membership_auc": (
            "Membership AUC",
            _FRACTION,
            "0.5 when nobody can tell who was in the training rows",
        ),
        "membership_tpr": ("Members caught", _SHARE, "Training rows picked out at 1% false alarms"),
        "attribute_advantage": (
            "Attribute inference",
            _SHARE,
            "Extra right guesses of a training row's hidden cell",
        ),
    },
}


@dataclass(frozen=True)
class Line:
    title: str
    meaning: str
    figures: list[str]  # under HEADINGS; none when the score was skipped
    failed: bool
    skipped: str | None


def scorecard(evaluation: Evaluation) -> dict[str, list[Line]]:
    return {
        group: [
            _line(evaluation, name, *description)
            for name, description in metrics.items()
            if name in evaluation.metrics or name in evaluation.skipped
        ]
        for group, metrics in _GROUPS.items()
    }


def _line(evaluation: Evaluation, name: str, title: str, form: str, meaning: str) -> Line:
    if name in evaluation.skipped:
        return Line(title, meaning, [], False, evaluation.skipped[name])
    value, limit = evaluation.metrics[name], evaluation.limits.get(name)
    values = [
        value,
        *(scores.metrics.get(name) for scores in evaluation.yardsticks.values()),
        evaluation.metrics.get(f"{name}_ideal"),
        limit and min(limit, 1),
    ]
    figures = ["" if each is None else form.format(each) for each in values]
    return Line(title, meaning, figures, limit is not None and value > limit, None)
