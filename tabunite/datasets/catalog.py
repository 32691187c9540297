"""Every public data set by name. Readers are named, not imported, so that looking one up loads no pandas."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabunite.datasets import census_columns, columns
from tabunite.datasets.sources import Publication
from tabunite.errors import check_name


@dataclass(frozen=True)
class Dataset:
    name: str
    reader: str  # module:function, from the raw files' folder to a table, or to (train, test)
    kinds: dict[str, str] = field(default_factory=dict)
    target: str | None = None
    target_scale: str = "plain"
    source: Publication | None = None  # None: the reader needs no download
    credit: str = ""
    derivation: str | None = None  # module:function, from the raw files' folder to the table that is read
    test_share: float | None = None  # None: the publisher's own split, or else a tenth
    files: dict[str, Path] = field(default_factory=dict)  # a user's own: "table", and perhaps "holdout"
    settings: dict[str, Any] = field(default_factory=dict)  # of a user's own table; see `TableSettings`
    of: str | None = None  # the data set of which this is another split, or a subset
    train_rows: int | None = None  # a subset keeps only this many training rows

    def settings_for(self, *keys: str) -> dict[str, Any]:
        """Only these, so that a change to another leaves a step's result standing."""
        return {key: self.settings[key] for key in keys if self.settings.get(key) not in (None, [], {})}

    @property
    def is_private(self) -> bool:
        return bool(self.files)


_UCI = "https://archive.ics.uci.edu/static/public/"
_READERS = "tabunite.datasets.uci"
_KAGGLE_READERS = "tabunite.datasets.kaggle"

_ALL = [
    Dataset(
        "adult",
        f"{_READERS}:adult",
        columns.ADULT,
        target="income",
        credit="Becker & Kohavi 1996, UCI, CC BY 4.0",
        source=Publication(
            "adult",
            {
                "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
                "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
            },
            f"{_UCI}2/adult.zip",
            "7537312dd56c2b98035880805ce99e68183a30ee468aa5329d6df0fbb3cc21bb",
        ),
    ),
    Dataset(
        "default",
        f"{_READERS}:default",
        columns.DEFAULT,
        target="default payment next month",
        credit="Yeh 2009, UCI, CC BY 4.0",
        source=Publication(
            "default",
            {
                "default of credit card clients.xls": (
                    "30c6be3abd8dcfd3e6096c828bad8c2f011238620f5369220bd60cfc82700933"
                )
            },
            f"{_UCI}350/default+of+credit+card+clients.zip",
            "56c885f84457f6680f8438f02bfcdac9579323d8a94465ee5f26e32baa727602",
        ),
    ),
    Dataset(
        "shoppers",
        f"{_READERS}:shoppers",
        columns.SHOPPERS,
        target="Revenue",
        credit="Sakar & Kastro 2018, UCI, CC BY 4.0",
        source=Publication(
            "shoppers",
            {
                "online_shoppers_intention.csv": (
                    "b3055ee355f59134d851d32641183cb4a8b45def7124d2f50442a042f358e0d9"
                )
            },
            f"{_UCI}468/online+shoppers+purchasing+intention+dataset.zip",
            "2972e6184d3ad7beaaa831d9fc2b059dc3ee29df69d1ec593c466a5cd8485d14",
        ),
    ),
    Dataset(
        "magic",
        f"{_READERS}:magic",
        columns.MAGIC,
        target="class",
        credit="Bock 2004, UCI, CC BY 4.0",
        source=Publication(
            "magic",
            {"magic04.data": "e9314b7ebd4b4b59a3b3d65f7316663963777b16a46786877651dbbaa640b36a"},
            f"{_UCI}159/magic+gamma+telescope.zip",
            "252e0a78333c108d0ea54537b61154aa781e95a15675e65ddf9b76993617191d",
        ),
    ),
    Dataset(
        "beijing",
        f"{_READERS}:beijing",
        columns.BEIJING,
        target="pm2.5",
        target_scale="log_clipped",
        credit="Chen 2015, UCI, CC BY 4.0",
        source=Publication(
            "beijing",
            {
                "PRSA_data_2010.1.1-2014.12.31.csv": (
                    "4127f868775e31b3956522adc0ec75af8937dde6a3896e8beed3a376c6d27f1c"
                )
            },
            f"{_UCI}381/beijing+pm2+5+data.zip",
            "40cdd29c24918e855133dce280ff59779bb0b5852898e05bafcf422a4cc0a175",
        ),
    ),
    Dataset(
        "news",
        f"{_READERS}:news",
        columns.NEWS,
        target="shares",
        target_scale="log_clipped",
        credit="Fernandes et al. 2015, UCI, CC BY 4.0",
        source=Publication(
            "news",
            {
                "OnlineNewsPopularity/OnlineNewsPopularity.csv": (
                    "b66d9088632308cc27fa35af847650d174a5a50503987c4e511de94a99d1c218"
                )
            },
            f"{_UCI}332/online+news+popularity.zip",
            "dba2ae526f62ccef6f2f8efb53b0268319f4d0d2719bb98d88958cfe31d58a22",
        ),
    ),
    Dataset(
        "news-20pct",
        f"{_READERS}:news",
        columns.NEWS,
        target="shares",
        target_scale="log_clipped",
        credit="a random fifth of Fernandes et al. 2015, UCI, CC BY 4.0",
        source=Publication(
            "news",
            {
                "news_random20pct_60col.csv": (
                    "f1ed89fb9a60207a260d3033e492da8d7a27a26ea75a0a3d6df6f4b06975615a"
                )
            },
        ),
    ),
    Dataset(
        "king",
        f"{_KAGGLE_READERS}:king",
        columns.KING,
        target="price",
        target_scale="log",
        credit="King County house sales, Kaggle and OpenML, CC0",
        source=Publication(
            "king",
            {"house_sales.arff": "25817379c3f06c584ca61eb2413a8368af72fc5548848a0ceb9bb4a885e90401"},
            "https://openml.org/data/v1/download/21578898/house_sales.arff",
            substitutes={
                "kc_house_data.csv": "d0875baa0251b21d4bdc9d2ae940a4fe0bb6009824f23dd0e2a5b2bf04557b7e"
            },
        ),
    ),
    Dataset(
        "credit",
        f"{_KAGGLE_READERS}:credit",
        columns.CREDIT,
        target="Class",
        credit="Dal Pozzolo et al. 2015, DbCL 1.0",
        source=Publication(
            "credit",
            {"creditcard.csv": "76274b691b16a6c49d3f159c883398e03ccd6d1ee12d9d8ee38f4b4b98551a89"},
            "https://storage.googleapis.com/download.tensorflow.org/data/creditcard.csv",
        ),
    ),
    Dataset(
        "credit-5k",
        f"{_KAGGLE_READERS}:credit",
        columns.CREDIT,
        target="Class",
        credit="every fraud and ten times as many other rows of Dal Pozzolo et al. 2015, DbCL 1.0",
        source=Publication(
            "credit",
            {
                "creditcard_492fraud_4920legit.csv": (
                    "03f9faa6d17e910ee343bdf4c211c6135bd622d8ae4aa6eacb246309ddcc0e95"
                )
            },
        ),
    ),
    Dataset(
        "cabs",
        f"{_KAGGLE_READERS}:whole_cabs",
        columns.CABS,
        target="trip_duration",
        target_scale="log",
        credit="NYC Taxi and Limousine Commission, as in Kaggle's nyc-taxi-trip-duration",
        source=Publication("cabs", {"train.csv": None}),
    ),
    Dataset(
        "cabs-5pct",
        f"{_KAGGLE_READERS}:cabs",
        columns.CABS,
        target="trip_duration",
        target_scale="log",
        credit="a random twentieth of Kaggle's nyc-taxi-trip-duration, NYC Taxi and Limousine Commission",
        source=Publication(
            "cabs",
            {"train-sample0.05.csv.gz": "3ff74452f79f86706dd16d6091b566ab2a908dc9c19dfe40986f9823ff51014c"},
        ),
    ),
    Dataset(
        "census-synthetic",
        "tabunite.datasets.splitting:read_derived",
        census_columns.KINDS,
        target="dIncome1",
        target_scale="standard",
        credit="derived from Meek, Thiesson & Heckerman 2001, UCI, CC BY 4.0",
        derivation="tabunite.datasets.census:derive",
        source=Publication(
            "census1990",
            {"USCensus1990.data.txt": "38e99f50855ddc03167b715b36519ef40b77295ae4e85dfef0c6429ac79ed799"},
            f"{_UCI}116/us+census+data+1990.zip",
            "a9a1b84168456ab65b0f2fba7df2c1025aac15b61cd9667c6459f83dcf30b61a",
        ),
    ),
    Dataset(
        "breast-cancer",
        "tabunite.datasets.offline:breast_cancer",
        columns.BREAST_CANCER,
        target="diagnosis",
        credit="Wolberg, Street & Mangasarian 1995, UCI, as scikit-learn ships it",
    ),
    Dataset(
        "olympic",
        "tabunite.datasets.offline:olympic",
        columns.OLYMPIC,
        target="colour",
        credit="generated, after the toy in the TabUnite paper",
    ),
    Dataset(
        "formulas",
        "tabunite.datasets.offline:formulas",
        columns.FORMULAS,
        credit="generated, after equation 8 of the TabUnite paper",
    ),
]
DATASETS = {dataset.name: dataset for dataset in _ALL}


def get_dataset(name: str) -> Dataset:
    return DATASETS[check_name("data set", name, DATASETS)]
