from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tabunite import Synthesizer, TabUniteError, read_table, write_table

ROWS = 150
ONE, OPEN_END = Decimal("1.000000000000000001"), datetime.max


@pytest.fixture(scope="module")
def every_type():
    rng = np.random.default_rng(0)

    def drawn(make, sort=None, among=100):
        return pa.array(
            [None if n < 0 else make(int(n)) for n in rng.integers(-10, among, ROWS).clip(-1)], sort
        )

    def words(sort):
        return drawn(lambda n: ["ab", "cd", "ef"][n % 3]).cast(sort)

    columns = {
        "amount": drawn(lambda n: ONE if n < 40 else Decimal(n) / 10, pa.decimal128(38, 18)),
        "supply": drawn(lambda n: Decimal(n**3 * 10**19 + 7), pa.decimal128(38, 0)),
        "sim_id": pa.array([Decimal(10**25 + n) for n in range(ROWS)], pa.decimal128(38, 0)),
        "nanoseconds": drawn(lambda n: n * (10**11 + 1), pa.time64("ns")),
        "until": drawn(
            lambda n: OPEN_END if n < 40 else datetime(2020, 1, 1 + n % 28), pa.timestamp("us", "UTC")
        ),
        "uuid": drawn(lambda _: rng.bytes(16), pa.binary(16)).cast(pa.uuid()),
        "dictionary": words(pa.string()).dictionary_encode(),
        "runs": pc.run_end_encode(words(pa.string())),
        "null": pa.nulls(ROWS),
        "weight": pa.array(["pending", *drawn(str).to_pylist()[1:]]),
    }
    decimals = (pa.decimal32(7, 2), pa.decimal128(9, 2), pa.decimal256(50, 20))
    columns |= {str(sort): drawn(lambda n: Decimal(n) / 4, sort) for sort in decimals}
    texts = (pa.large_string(), pa.string_view(), pa.binary_view(), pa.binary(2), pa.json_())
    columns |= {str(sort): words(sort) for sort in texts}
    counts = (
        pa.int8(),
        pa.uint64(),
        pa.date32(),
        pa.time32("s"),
        pa.duration("ms"),
        pa.timestamp("s", "+05:30"),
    )
    return pa.table(columns | {str(sort): drawn(int, sort) for sort in counts})


@pytest.fixture(scope="module")
def fitted(every_type, tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    with pa.ipc.new_file(folder / "in.arrow", every_type.schema) as file:
        file.write(every_type)
    frame = read_table(folder / "in.arrow")
    Synthesizer(effort="quick", settings={"steps": 1}).fit(frame).save(folder / "model")
    return frame, Synthesizer.load(folder / "model")


def as_written(frames, folder):
    write_table(frames, folder / "out.arrow")
    return pa.ipc.open_file((folder / "out.arrow").read_bytes()).read_all()


def test_every_type_comes_back_with_its_common_values(every_type, fitted, look_alike, tmp_path):
    fake = as_written([look_alike(fitted[0], 200), fitted[1].sample(20, 1, steps=2)], tmp_path)
    assert fake.schema.types == every_type.schema.types
    amounts = set(fake["amount"].drop_null().to_pylist())
    assert ONE in amounts and all(each % Decimal("0.1") == 0 for each in amounts - {ONE})
    assert pc.max(fake["until"]).as_py().replace(tzinfo=None) == OPEN_END
    assert not set(fake["sim_id"].to_pylist()) & set(every_type["sim_id"].to_pylist())


def test_filling_leaves_every_other_cell_exact(every_type, fitted, tmp_path):
    frame, model = fitted
    filled = as_written(model.impute(frame), tmp_path)
    assert filled["amount"].null_count == filled["nanoseconds"].null_count == filled["weight"].null_count == 0
    for name in every_type.column_names:
        rows = np.flatnonzero(frame[name].notna()).tolist()
        assert [repr(filled[name][at]) for at in rows] == [repr(every_type[name][at]) for at in rows], name
    real = every_type["nanoseconds"]
    assert filled["nanoseconds"].filter(real.is_valid()).equals(real.drop_null())


def test_pandas_dtypes_come_back(every_type, look_alike, rng):
    frame = every_type.to_pandas(types_mapper=pd.ArrowDtype)
    frame["band"] = pd.cut(rng.integers(0, 90, ROWS), [-1, 18, 65, 99])
    frame["str"] = pd.array(rng.choice(["a", "b"], ROWS), pd.StringDtype(na_value=np.nan))
    assert look_alike(frame, 50).dtypes.to_dict() == frame.dtypes.to_dict()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (np.arange(400) * 1j, "complex"),
        (pd.interval_range(0, 400), "intervals"),
        (np.full(400, 2**62).view("M8[us]"), "outside the years"),
        (pd.arrays.ArrowExtensionArray(pa.array([(1, 2, 3)] * 400, pa.month_day_nano_interval())), "type"),
    ],
)
def test_what_cannot_come_back_is_refused(members, cells, cause):
    with pytest.raises(TabUniteError, match=f"'odd' .*{cause}"):
        Synthesizer("independent").fit(members.assign(odd=cells))


def test_sparks_timestamps_reach_the_year_9999(tmp_path):
    table = pa.table({"far": [datetime(9999, 12, 31), None], "near": pa.array([1, 2], pa.timestamp("ns"))})
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    write_table(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(table)


def test_amounts_past_64_bits_stay_whole_and_long_codes_stay_codes(look_alike, rng, tmp_path):
    common, real = 10**21 + 1, [int(each * 1e19) + 3 for each in rng.lognormal(1, 1, 300)]
    rows = [f"{common if at % 3 == 0 else amount},{89 * 10**19 + 7 * at}" for at, amount in enumerate(real)]
    (tmp_path / "in.csv").write_text("\n".join(["sent,sim", *rows]))
    write_table(look_alike(read_table(tmp_path / "in.csv")), tmp_path / "out.csv")
    fake = pd.read_csv(tmp_path / "out.csv", dtype=str).map(int)
    assert 0.25 < (fake["sent"] == common).mean() < 0.42
    assert 0.7 < np.median([float(x) for x in fake["sent"] if x != common]) / float(np.median(real)) < 1.4
    assert fake["sim"].is_unique and (fake["sim"].astype(str).str.len() == 21).all()
