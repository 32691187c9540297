"""Tables that synthcity scored. Regenerate its values with `python -m tests.metrics.synthcity_cases`."""

import json
from pathlib import Path

from tests.metrics.customers import customers, drifted, noisy, shuffled

RECORDED = Path(__file__).with_name("synthcity_values.json")


def cases(seed=0):
    real, fresh = customers(1500, seed + 1), customers(1500, seed + 2)
    numbers, four_labels_last = ["age", "spend", "visits"], ["age", "spend", "plan", "region"]
    return {
        "fresh": (real, fresh),
        "shuffled": (real, shuffled(real)),
        "drifted": (real, drifted(fresh)),
        "noisy copy": (real, noisy(real, 0.02)),
        "numbers only": (real[numbers], drifted(fresh)[numbers]),
        "four labels last": (real[four_labels_last], drifted(fresh)[four_labels_last]),
        "label on one side": (real, fresh.replace("family", "corporate")),
    }


def synthcity_values(named_pairs):
    from benchmarks.evaluation_plain import synthcity

    return {
        name: {metric: values[metric] for metric in ("alpha_precision", "beta_recall")}
        for name, values in zip(named_pairs, synthcity(list(named_pairs.values())), strict=True)
    }


if __name__ == "__main__":
    RECORDED.write_text(json.dumps(synthcity_values(cases()), indent=2) + "\n")
