"""The paper's overall rank: a place in each column, then the order of the mean places."""

import pandas as pd

from tabunite.bench.papers.specs import LOW_FIRST, Spec
from tabunite.bench.papers.summary import ENTRANT, NOT_RUN

COLUMN = ["dataset", "metric"]


def with_ranks(panel: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    """Both sides are ranked over the same columns, which `is_counted` marks."""
    contenders = panel[~panel["is_control"] & ~panel["model"].isin(["real", *spec.unranked_models])]
    sign = contenders["metric"].isin(LOW_FIRST).map({True: 1, False: -1})
    contenders = contenders.assign(ours=contenders["ours"] * sign, published=contenders["published"] * sign)

    by_column = contenders.groupby(COLUMN)["ours"]
    is_best = contenders["ours"].eq(by_column.transform("min")) & by_column.transform("count").gt(1)

    counted = contenders[_is_counted(contenders)]
    ran_throughout = counted["status"].ne(NOT_RUN).groupby([counted[name] for name in ENTRANT])
    ours = counted[ran_throughout.transform("all")]
    theirs = counted[counted.groupby("model")["published"].transform("count") > 0]
    theirs = theirs[theirs.groupby(COLUMN)["published"].transform("count") > 0]
    theirs = theirs.drop_duplicates(["model", *COLUMN])  # each of our variants repeats the paper's figure
    return (
        panel.assign(
            is_best=is_best.reindex(panel.index, fill_value=False),
            is_counted=panel.index.isin(counted.index),
        )
        .join(_overall(ours, ENTRANT, "ours").rename("rank"), on=ENTRANT)
        .join(_overall(theirs, ["model"], "published").rename("published_rank"), on="model")
    )


def _is_counted(contenders: pd.DataFrame) -> pd.Series:
    """A column counts if it has over half as many of the paper's models as the fullest column has.

    A place among three is no place among twelve, and models added on one data set must not sway the choice.
    """
    has_run = contenders["status"].ne(NOT_RUN)
    if not has_run.any():
        return ~has_run
    of_the_paper = has_run & contenders.groupby("model")["published"].transform("count").gt(0)
    voters = contenders["model"].where(of_the_paper if of_the_paper.any() else has_run)
    models = voters.groupby([contenders[name] for name in COLUMN]).transform("nunique")
    return (models > models.max() / 2).astype(bool)


def _overall(scores: pd.DataFrame, entrant: list[str], badness: str) -> pd.Series:
    """A gap takes the last place in its column, and an entrant with nothing but gaps has no rank."""
    scores = scores[scores.groupby(entrant)[badness].transform("count") > 0]
    places = scores.groupby(COLUMN)[badness].rank(method="min", na_option="bottom")
    return scores.assign(place=places).groupby(entrant)["place"].mean().rank(method="min")
