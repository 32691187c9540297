"""Choose VSA's autoencoder width and each GAN's loss weight, on an eighth of the training rows.

    python benchmarks/vsa_tuning.py

No test row is scored. A weight is ranked among the others on four scores and every table; the best mean rank
is the default. Weight 0 is the plain GAN, and is there for comparison.
"""

import argparse
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd
import torch

from tabunite.bench.chain import task
from tabunite.chain.sample import whole
from tabunite.datasets.catalog import get_dataset
from tabunite.datasets.loading import load_split
from tabunite.encoding.slots import MinMaxEncoder
from tabunite.metrics.scoring import score
from tabunite.models.gan.game import Session
from tabunite.models.gan.space import PointSpace, RealPoints
from tabunite.models.gan.vsa import ReconstructionPenalty, VsaCTGAN
from tabunite.models.registry import get_model
from tabunite.privacy.policy import PAPER
from tabunite.privacy.statistics import Statistics
from tabunite.sampling.drawing import draw_batches
from tabunite.schema.fitting import fit_schema
from tabunite.schema.modelled import training_table
from tabunite.schema.table import Schema
from tabunite.settings import TableSettings
from tabunite.training.hardware import Hardware
from tabunite.training.options import TrainOptions
from tabunite.training.recipe import override

_SEED = 100  # none of the suite's
_ERRORS = ["trend_error_shared_bins", "pearson_difference", "theil_difference"]


@dataclass(frozen=True)
class Carved:
    fitted: pd.DataFrame
    validation: pd.DataFrame
    schema: Schema
    modelled: pd.DataFrame


@cache
def carve(name: str) -> Carved:
    train = load_split(name)[0].sample(frac=1, random_state=0, ignore_index=True)
    fitted, validation = train[len(train) // 8 :].reset_index(drop=True), train[: len(train) // 8]
    schema, evidence = fit_schema(fitted, TableSettings(kinds=get_dataset(name).kinds), PAPER)
    return Carved(fitted, validation, schema, training_table(schema, evidence))


def autoencoder_loss(name: str, width: int) -> float:
    modelled, hardware = carve(name).modelled, Hardware.choose("cpu")
    encoder, cut = MinMaxEncoder.fit(modelled, Statistics(PAPER)), len(modelled) // 8
    fitted, held = (
        RealPoints(PointSpace(encoder), encoder.encode(part)) for part in (modelled[cut:], modelled[:cut])
    )
    recipe = override(VsaCTGAN.recipe_for("quick", len(fitted)), {"vsa_width": width})
    with hardware.seeded(_SEED):
        penalty = ReconstructionPenalty(Session(fitted, hardware, TrainOptions()), recipe)
        return penalty.loss(held[torch.randint(len(held), (50_000,))]).item()


def validation_scores(name: str, model: str, weight: float) -> dict[str, Any]:
    carved, spec = carve(name), get_model(model)
    encoder = spec.encoder_class().fit(carved.modelled, Statistics(PAPER))
    options = TrainOptions("quick", _SEED, {"vsa_weight": weight})
    generator, _ = spec.generator_class().train(encoder, encoder.encode(carved.modelled), options)
    sample = whole(draw_batches(carved.schema, generator, 10_000, _SEED))
    about = task(get_dataset(name))
    errors = score(carved.validation, sample, only=_ERRORS, **about).metrics
    (utility,) = score(
        carved.fitted, sample, carved.validation, only=["utility_categorical"], **about
    ).metrics.values()
    row = (
        {"table": name, "weight": weight} | {each: errors[each] for each in _ERRORS} | {"-utility": -utility}
    )
    print(
        model, *(f"{value:.3f}" if isinstance(value, float) else value for value in row.values()), flush=True
    )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["adult", "king"])
    parser.add_argument("--gans", nargs="*", default=["ctgan", "tablegan", "medgan", "cwgan"])
    parser.add_argument("--widths", nargs="*", type=int, default=[32, 64, 128, 256])
    parser.add_argument("--weights", nargs="+", type=float, default=[0, 0.03, 0.2, 1])
    arguments = parser.parse_args()
    for width in arguments.widths:
        print(
            f"width {width}:", *(f"{name} {autoencoder_loss(name, width):.3f}" for name in arguments.datasets)
        )
    for gan in arguments.gans:
        rows = [
            validation_scores(name, f"vsa-{gan}", weight)
            for name in arguments.datasets
            for weight in arguments.weights
        ]
        ranks = pd.DataFrame(rows).set_index("weight").groupby("table").rank()
        print(f"{gan}, mean rank by weight:", ranks.mean(axis="columns").groupby("weight").mean().to_dict())


if __name__ == "__main__":
    main()
