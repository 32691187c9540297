import pandas as pd
import pytest

from tabunite.datasets import columns, kaggle
from tabunite.datasets.catalog import DATASETS
from tabunite.datasets.loading import load_split
from tabunite.errors import TabUniteError

HOUSE = '"1","20150102T000000",300000,2,1.5,900,4000,"1",0,0,3,7,900,0,1960,0,"98101",47.6,-122.3,1000,4100\n'


@pytest.mark.parametrize(("name", "rows"), [("king", 21_613), ("credit-5k", 5_412), ("cabs-5pct", 73_177)])
def test_sizes_and_kinds(mirrored, name, rows):
    dataset = DATASETS[name]
    mirrored(dataset.source.folder, *dataset.source.substitutes or dataset.source.members)
    train, test = load_split(name)
    assert len(train) + len(test) == rows
    assert list(train) == list(dataset.kinds) and not train.isna().any(axis=None)
    assert list(train.select_dtypes("datetime")) == [
        c for c, kind in dataset.kinds.items() if kind == "datetime"
    ]


def test_king_reads_the_same_from_either_format(tmp_path):
    attributes = "".join(f"@ATTRIBUTE {name} NUMERIC\n" for name in ("id", *columns.KING))
    texts = {
        "kc_house_data.csv": f"id,{','.join(columns.KING)}\n{HOUSE}",
        "house_sales.arff": f"% note\n@RELATION houses\n{attributes}\n@DATA\n"
        + HOUSE.replace('"', "'")
        + "%\n",
    }
    tables = []
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
        tables.append(kaggle.king(tmp_path))
        (tmp_path / name).unlink()
    pd.testing.assert_frame_equal(*tables)
    assert tables[0][["date", "zipcode"]].to_numpy().tolist() == [[pd.Timestamp("2015-01-02"), 98101]]


def test_a_part_of_cabs_cannot_pass_for_the_whole(tmp_path, monkeypatch):
    (tmp_path / "cabs").mkdir()
    (tmp_path / "cabs/train.csv").write_text(f"{','.join(columns.CABS)}\n1,2016-01-01,1,0,0,0,0,N,60\n")
    monkeypatch.setenv("TABUNITE_MIRROR", str(tmp_path))
    with pytest.raises(TabUniteError, match="has 1 rows and Kaggle's has 1,458,644"):
        load_split("cabs")
