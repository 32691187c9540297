"""What the synthetic rows give away about the training people that they do not about held-out people."""

import numpy as np

from tabunite.metrics.distance import MetricSpace
from tabunite.metrics.neighbours import Neighbours, asking_limit
from tabunite.metrics.privacy.ranking import area_under_curve, roc_curve
from tabunite.metrics.results import Gated, NotScorableError, Scores, share_noise
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, choose, finite, stack

FALSE_ALARMS = 0.01
ATTRIBUTE_ROWS, ATTRIBUTE_COLUMNS = 1_000, 8
ATTRIBUTE_SEARCHED_CELLS = 50_000_000  # over all the attacked columns
CLOSE_GUESS = 0.1  # standard deviations
_TIE_DECIMALS = 10


def score_dcr(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    train, holdout = tables.train, tables.require_outsiders()
    space = MetricSpace(tables.columns, train)
    asked = choose(len(tables.synthetic), asking_limit(space, max(train, holdout, key=len)), rng)
    scores.note_sample(
        "DCR share, synthetic rows that ask for a neighbour", len(asked), len(tables.synthetic)
    )
    points = space.place(tables.synthetic, asked)
    to_train, to_holdout = (Neighbours(space, rows, power=1).find(points).cost for rows in (train, holdout))
    nearer_train = np.sign((to_holdout - to_train).round(_TIE_DECIMALS))
    ideal = len(train) / (len(train) + len(holdout))
    # Which people fell into the holdout is as much a matter of chance as which rows were drawn.
    noise = share_noise(ideal, tables.people_in(len(asked)), train.headcount + holdout.headcount)
    scores.add_gated("dcr_share", (1 + nearer_train.mean()) / 2, ideal, noise)
    # A tie counts half whatever the sizes, which lifts an honest share when the holdout is the larger part.
    scores.metrics["dcr_tie_share"] = float(np.mean(nearer_train == 0))


def score_membership(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    train, holdout = tables.train.one_each(rng), tables.require_outsiders().one_each(rng)
    space = MetricSpace(tables.columns, tables.train)
    limit = asking_limit(space, tables.synthetic)
    members, others = train.sample(limit, rng), holdout.sample(limit, rng)
    asked = len(members) + len(others)
    scores.note_sample("Membership, real rows that ask for a neighbour", asked, len(train) + len(holdout))
    neighbours = Neighbours(space, tables.synthetic, power=1)
    distances = np.concatenate([neighbours.find(space.place(rows)).cost for rows in (members, others)])
    closeness = -distances.round(_TIE_DECIMALS)
    scores.add_gated("membership_auc", *area_under_curve(closeness, len(members)))
    false_alarms, caught = roc_curve(closeness, len(members))
    scores.add_gated(
        "membership_tpr",
        float(np.interp(FALSE_ALARMS, false_alarms, caught)),  # an attacker picks at random among ties
        FALSE_ALARMS,
        share_noise(FALSE_ALARMS, len(members), len(others)),
    )


def score_attribute_inference(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """Guess one hidden column of a person from the synthetic row nearest in the others. The worst counts."""
    outsiders = tables.require_outsiders()
    if len(tables.columns) < 2:
        raise NotScorableError("needs a second column to infer from")
    members, others = (rows.one_each(rng).sample(ATTRIBUTE_ROWS, rng) for rows in (tables.train, outsiders))
    attacked = stack(members, others)
    scores.note_sample(
        "Attribute inference, real rows attacked", len(attacked), tables.train.headcount + outsiders.headcount
    )
    limit = min(
        ATTRIBUTE_COLUMNS, max(1, tables.row_limit(ATTRIBUTE_SEARCHED_CELLS) // len(tables.synthetic))
    )
    found: dict[str, Gated] = {}
    rates = {}
    for view in tables.views:
        secrets = [view[index] for index in choose(len(view), limit, rng)]
        if tables.target in view and tables.target not in secrets:
            secrets[0] = tables.target
        if len(secrets) < len(view):
            scores.notes.append(f"Attribute inference: a random {len(secrets)} of {len(view)} columns.")
        for secret in secrets:
            space = MetricSpace([column for column in view if column is not secret], tables.train)
            nearest = Neighbours(space, tables.synthetic, power=1).find(space.place(attacked))
            right = _guessed(secret, attacked[secret], tables.synthetic[secret][nearest.row], tables.train)
            inside, outside = right[: len(members)].mean().item(), right[len(members) :].mean().item()
            # With few outsiders, their own rate says little about its error.
            noise = max(share_noise(rate, len(members), len(others)) for rate in (outside, right.mean()))
            advantage = Gated(inside - outside, 0, noise)
            if advantage.excess() >= found.setdefault(secret.name, advantage).excess():
                found[secret.name], rates[secret.name] = advantage, {"train": inside, "holdout": outside}
    scores.places["attribute_advantage"] = worst = max(found, key=lambda name: found[name].excess())
    scores.add_gated("attribute_advantage", *found[worst])
    scores.details["attribute_advantage"] = rates


def _guessed(column: AlignedColumn, truth: np.ndarray, guesses: np.ndarray, real: Rows) -> np.ndarray:
    margin = CLOSE_GUESS * finite(real[column]).std() if column.numeric else 0
    return np.isclose(truth, guesses, rtol=0, atol=margin, equal_nan=True)
