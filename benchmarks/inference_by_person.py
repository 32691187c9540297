"""Can a patient's diagnosis be guessed from the output better than an outsider's?

Each patient has several visits, and a birth date, a postcode, a sex and a diagnosis that are drawn
independently. So any advantage is memory. The attacker knows the first three, and reads the diagnosis off the
nearest output row, or has the saved model impute it.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from tabunite import Synthesizer

_OUTSIDERS = 3_000
_DIAGNOSES = ["asthma", "diabetes", "gout", "migraine", "anaemia", "eczema"]


def people(count: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "patient_id": 50_001 + np.arange(count),
            "birth_date": pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(0, 22_000, count), "D"),
            "postcode": rng.choice(70_000 + 37 * np.arange(25), count),
            "sex": rng.choice(["F", "M"], count),
            "diagnosis": rng.choice(_DIAGNOSES, count),
        }
    )


def visits(patients: pd.DataFrame, each: int, rng: np.random.Generator) -> pd.DataFrame:
    rows = patients.loc[patients.index.repeat(each)].reset_index(drop=True)
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 365, len(rows)), "D")
    return rows.assign(visit=day, cost=rng.uniform(20, 400, len(rows)).round(2))


def from_the_output(output: pd.DataFrame, targets: pd.DataFrame) -> np.ndarray:
    def place(rows: pd.DataFrame) -> np.ndarray:
        born = (rows["birth_date"] - pd.Timestamp("1940-01-01")).dt.days / 22_000
        return np.column_stack([born, rows["postcode"], rows["sex"] == "F"]).astype(float)

    return output["diagnosis"].to_numpy()[KDTree(place(output)).query(place(targets))[1]]


def from_impute(model: Synthesizer, targets: pd.DataFrame) -> np.ndarray:
    return model.impute(targets.assign(diagnosis=None, visit=None, cost=None))["diagnosis"].to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--patients", type=int, default=300)
    parser.add_argument("--visits", type=int, default=8)
    parser.add_argument("--no-id", action="store_true", help="leave the patient's id out of the table")
    arguments, results = parser.parse_args(), []
    for seed in range(arguments.seeds):
        rng = np.random.default_rng(seed)
        everyone = people(arguments.patients + _OUTSIDERS, rng).drop(columns=["patient_id"] * arguments.no_id)
        groups = {"patients": everyone[: arguments.patients], "outsiders": everyone[arguments.patients :]}
        model = Synthesizer(seed=seed).fit(visits(groups["patients"], arguments.visits, rng))
        output = model.sample(seed=seed)
        with TemporaryDirectory() as folder:
            model.save(Path(folder, "model"))
            saved = Synthesizer.load(Path(folder, "model"))
        for name, group in groups.items():
            guesses = {"output": from_the_output(output, group), "impute": from_impute(saved, group)}
            right = {source: 100 * np.mean(each == group["diagnosis"]) for source, each in guesses.items()}
            results.append({"seed": seed, "group": name, **right})
    table = pd.DataFrame(results).pivot(index="seed", columns="group")
    print("Diagnoses guessed right, in percent", table.round(1), table.mean().round(1), sep="\n")


if __name__ == "__main__":
    main()
