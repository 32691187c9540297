"""What the synthetic rows give away about the training rows that they do not about holdout rows."""

import math

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from tabunite.metrics.distance import MetricSpace
from tabunite.metrics.neighbours import Neighbours, asking_limit
from tabunite.metrics.results import NotScorableError, Scores, share_noise
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, choose, finite

FALSE_ALARMS = 0.01
ATTRIBUTE_ROWS, ATTRIBUTE_COLUMNS = 1_000, 8
ATTRIBUTE_SEARCHED_CELLS = 50_000_000  # over all the attacked columns
CLOSE_GUESS = 0.1  # standard deviations
_TIE_DECIMALS = 10


def score_dcr(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    train, holdout = tables.train, tables.require_holdout()
    space = MetricSpace(tables.columns, train)
    asked = choose(len(tables.synthetic), asking_limit(space, max(train, holdout, key=len)), rng)
    scores.note_sample(
        "DCR share, synthetic rows that ask for a neighbour", len(asked), len(tables.synthetic)
    )
    points = space.place(tables.synthetic, asked)
    to_train, to_holdout = (Neighbours(space, rows, power=1).find(points).cost for rows in (train, holdout))
    nearer_train = np.sign((to_holdout - to_train).round(_TIE_DECIMALS))
    ideal = len(train) / (len(train) + len(holdout))
    # Which real rows fell into the holdout is as much a matter of chance as which rows were drawn.
    noise = share_noise(ideal, len(asked), len(train) + len(holdout))
    scores.add_gated("dcr_share", (1 + nearer_train.mean()) / 2, ideal, noise)
    # A tie counts half whatever the sizes, which lifts an honest share when the holdout is the larger part.
    scores.metrics["dcr_tie_share"] = float(np.mean(nearer_train == 0))


def score_membership(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    holdout = tables.require_holdout()
    space = MetricSpace(tables.columns, tables.train)
    limit = asking_limit(space, tables.synthetic)
    members, others = tables.train.sample(limit, rng), holdout.sample(limit, rng)
    asked = len(members) + len(others)
    scores.note_sample(
        "Membership, real rows that ask for a neighbour", asked, len(tables.train) + len(holdout)
    )
    neighbours = Neighbours(space, tables.synthetic, power=1)
    distances = np.concatenate([neighbours.find(space.place(rows)).cost for rows in (members, others)])
    closeness, is_member = -distances.round(_TIE_DECIMALS), np.arange(asked) < len(members)
    auc_noise = math.sqrt((asked + 1) / (12 * len(members) * len(others)))
    scores.add_gated("membership_auc", roc_auc_score(is_member, closeness), 0.5, auc_noise)
    false_alarms, caught, _ = roc_curve(is_member, closeness)
    scores.add_gated(
        "membership_tpr",
        float(np.interp(FALSE_ALARMS, false_alarms, caught)),  # an attacker picks at random among ties
        FALSE_ALARMS,
        share_noise(FALSE_ALARMS, len(members), len(others)),
    )


def score_attribute_inference(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """Guess one hidden column of a real row from the synthetic row nearest in all the others."""
    holdout = tables.require_holdout()
    if len(tables.columns) < 2:
        raise NotScorableError("needs a second column to infer from")
    members, others = tables.train.sample(ATTRIBUTE_ROWS, rng), holdout.sample(ATTRIBUTE_ROWS, rng)
    asked, available = len(members) + len(others), len(tables.train) + len(holdout)
    scores.note_sample("Attribute inference, real rows attacked", asked, available)
    limit = min(
        ATTRIBUTE_COLUMNS, max(1, tables.row_limit(ATTRIBUTE_SEARCHED_CELLS) // len(tables.synthetic))
    )
    secrets = [tables.columns[index] for index in choose(len(tables.columns), limit, rng)]
    if len(secrets) < len(tables.columns):
        scores.notes.append(f"Attribute inference: a random {len(secrets)} of {len(tables.columns)} columns.")
    attacked = Rows(
        {name: np.concatenate([members.values[name], others.values[name]]) for name in members.values}
    )
    rates = {}
    for secret in secrets:
        space = MetricSpace([column for column in tables.columns if column is not secret], tables.train)
        nearest = Neighbours(space, tables.synthetic, power=1).find(space.place(attacked))
        right = _guessed(secret, attacked[secret], tables.synthetic[secret][nearest.row], tables.train)
        rates[secret.name] = {
            "train": right[: len(members)].mean().item(),
            "holdout": right[len(members) :].mean().item(),
        }
    advantage = np.mean([rate["train"] - rate["holdout"] for rate in rates.values()])
    scores.add_gated("attribute_advantage", float(advantage), 0, share_noise(0.5, len(members), len(others)))
    scores.details["attribute_advantage"] = rates


def _guessed(column: AlignedColumn, truth: np.ndarray, guesses: np.ndarray, real: Rows) -> np.ndarray:
    margin = CLOSE_GUESS * finite(real[column]).std() if column.numeric else 0
    return np.isclose(truth, guesses, rtol=0, atol=margin, equal_nan=True)
