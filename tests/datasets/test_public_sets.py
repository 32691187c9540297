import shutil

import numpy as np
import pandas as pd
import pytest

from tabunite.datasets import uci
from tabunite.datasets.catalog import DATASETS
from tabunite.datasets.loading import load_split
from tabunite.datasets.splitting import read_split
from tabunite.errors import TabUniteError


@pytest.mark.parametrize(
    ("name", "train_rows", "test_rows", "numbers", "categories"),
    [
        ("adult", 32_561, 16_281, 6, 9),
        ("default", 27_000, 3_000, 14, 10),
        ("shoppers", 11_097, 1_233, 10, 8),
        ("magic", 17_118, 1_902, 10, 1),
        ("beijing", 37_581, 4_176, 7, 5),
        ("news-20pct", 7_136, 793, 46, 2),
        ("breast-cancer", 512, 57, 30, 1),
        ("olympic", 9_000, 1_000, 2, 2),
    ],
)
def test_sizes_and_kinds(mirrored, name, train_rows, test_rows, numbers, categories):
    dataset = DATASETS[name]
    for member in dataset.source.members if dataset.source else ():
        mirrored(dataset.source.folder, member)
    train, test = load_split(name)
    assert (len(train), len(test)) == (train_rows, test_rows)
    assert list(train) == list(test) == list(dataset.kinds)
    assert sorted(dataset.kinds.values()) == ["category"] * categories + ["number"] * numbers
    assert not train.isna().any(axis=None)
    if dataset.kinds[dataset.target] == "category":
        assert set(test[dataset.target]) == set(train[dataset.target])


def test_news_as_published_has_its_flags_folded(mirrored, tmp_path):
    original = pd.read_csv(shutil.copy(mirrored("news", "news_2013H1_61col.csv"), tmp_path))
    table = uci.news(tmp_path)
    assert table["weekday"].eq("sunday").equals(original[" weekday_is_sunday"].eq(1))
    assert table["data_channel"].eq("tech").equals(original[" data_channel_is_tech"].eq(1))
    assert table["data_channel"].eq("other").equals(original.filter(like="channel").sum(axis=1).eq(0))


def test_olympic_colours_lie_on_five_interlocking_rings():
    rings = [
        points[["x", "y"]].to_numpy() for _, points in load_split("olympic")[0].groupby(["ring", "colour"])
    ]
    centres = np.array([points.mean(axis=0) for points in rings])
    assert len(rings) == 5
    for points, centre in zip(rings, centres, strict=True):
        assert np.abs(np.linalg.norm(points - centre, axis=1) - 1).max() < 0.2
    assert (np.linalg.norm(np.diff(centres, axis=0), axis=1) < 1.8).all()


def split_rows(folder, rows, share=None):
    pd.DataFrame({"row": range(rows)}).to_parquet(folder / "table.parquet")
    return read_split("tabunite.datasets.splitting:read_derived", folder, share)


@pytest.mark.parametrize(
    ("share", "name", "kept"), [(None, "90/10", 81), (0.3, "70/30", 63), (0.5, "50/50", 45)]
)
def test_the_split_is_the_published_shuffle(tmp_path, share, name, kept):
    order = np.arange(90)
    np.random.RandomState(1234).shuffle(order)
    split = split_rows(tmp_path, 90, share)
    assert (list(split.train["row"]), list(split.test["row"])) == (list(order[:kept]), list(order[kept:]))
    assert split.name == name


def test_one_row_cannot_be_split(tmp_path):
    with pytest.raises(TabUniteError, match="too few"):
        split_rows(tmp_path, 1)
