import numpy as np
import pytest
from matplotlib.image import imread

from tabunite.bench.papers.toys import label_accuracy, on_ring_share
from tabunite.datasets.offline import formulas, olympic


def test_the_toys_scores_see_wrong_labels(tmp_path):
    rings, table = olympic(tmp_path), formulas(tmp_path, 600)
    assert on_ring_share(rings) > 0.99
    assert on_ring_share(rings.assign(colour="red")) == pytest.approx(0.2, abs=0.03)
    assert label_accuracy(table) == 1
    assert label_accuracy(table.assign(c2=(table["c2"] + 1) % 10)) == pytest.approx(5 / 6)
    assert label_accuracy(table.assign(x0=np.nan)) == 0


def test_figure_3_draws_the_samples_and_counts_each_seed_once(result, written, tmp_path):
    table = formulas(tmp_path, 100)
    tables = {"ground_truth": olympic(tmp_path), "right": table, "wrong": table.assign(c1=-1, c2=-1, c3=-1)}
    files = {name: tmp_path / name for name in tables}
    for name, path in files.items():
        tables[name].to_parquet(path)

    def trained(steps, seed, file, model="i2bflow"):
        fields = {"settings": {"steps": steps} if steps else {}, "training_steps": steps, "seed": seed}
        return result(model, "formulas", {}, sample_file=file, **fields)

    results = [
        result("i2bflow", "olympic", {}, sampler_steps=10, sample_file="ground_truth"),
        result("i2bflow", "olympic", {}, sampler_steps=5),
        trained(None, 0, "wrong", model="smote"),
        *(trained(200, seed, file) for seed, file in ((0, "right"), (0, "right"), (1, "wrong"))),
        trained(100, 0, None),
    ]
    report = written("figure_3", results, **files)
    assert "| i2bflow | failed | 99.9 |" in report.markdown
    assert "| i2bflow | failed | 75.0 ± 35.4 | — |" in report.markdown
    assert "| smote | — | — | 50.0 |" in report.markdown
    assert "{figure_3.png}" in report.latex
    yellow = np.array([0xFC, 0xB1, 0x31]) / 255
    assert (np.abs(imread(report.png)[..., :3] - yellow).max(axis=2) < 0.02).sum() > 500


def test_figure_4_has_evaluations_and_the_papers_tables(result, written):
    values = {"auc": 0.9, "average_error": 3.0}
    report = written("figure_4", [result("tabsyn", "adult", values, sampler_steps=8, evaluations=15)])
    rows = report.tidy[["metric", "sampler_steps", "evaluations", "ours", "published"]].to_numpy().tolist()
    assert rows == [["auc", 8, 15, 0.9, 0.906], ["average_error", 8, 15, 3, pytest.approx((3.96 + 6.64) / 2)]]


@pytest.mark.parametrize("name", ["figure_3", "figure_4"])
def test_a_figure_that_was_not_run_says_so(written, name):
    report = written(name, [])
    assert report.tidy.empty
    assert "The suite runs none of this." in report.markdown


def test_a_figure_of_nothing_but_failures_is_drawn(result, written):
    values = {"auc": None, "average_error": None}
    report = written("figure_4", [result("mine", "adult", values, sampler_steps=8)])
    assert report.markdown.count("| mine | failed |") == 2
