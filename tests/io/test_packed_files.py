"""Small files that stand for gigabytes are refused by a process that has too little memory to unpack them."""

import struct
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

READER = """
import resource, sys
from tabunite import TabUniteError, read_table
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
for path in sys.argv[1:]:
    try:
        print(path, read_table(path).shape)
    except TabUniteError as error:
        print(error)
"""


def repeated(text, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])


def write_arrow(path, table, compression=None, times=1):
    with pa.ipc.new_file(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as file:
        for _ in range(times):
            file.write(table)


def write_packed(path, data, times):
    with pa.output_stream(path) as stream:
        stream.write(data)
    path.write_bytes(path.read_bytes() * times)  # frames may follow each other


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the limit on memory is not enforced")
def test_packed_files_are_refused_before_they_are_unpacked(tmp_path):
    long = repeated("x" * 100_000, 50_000)
    pq.write_table(pa.table({"a": long}), tmp_path / "dictionary.parquet", store_schema=False)
    lists = pa.ListArray.from_arrays([0, len(long)], long)
    pq.write_table(pa.table({"a": lists}), tmp_path / "list.parquet", store_schema=False)
    pq.write_table(pa.table({str(at): pa.nulls(2_000_000) for at in range(20)}), tmp_path / "runs.parquet")
    pq.write_table(pa.table({"a": ["x" * 2**21]}), tmp_path / "cell.parquet", compression="zstd")
    write_arrow(tmp_path / "dictionary.arrow", pa.table({"a": long}), "zstd")
    write_arrow(
        tmp_path / "runs.arrow", pa.table({"a": pa.RunEndEncodedArray.from_arrays([10**7], ["x" * 999])})
    )
    write_arrow(tmp_path / "zeros.arrow", pa.table({"a": pa.array([bytes(2**20)] * 8)}), "zstd", times=300)
    write_packed(tmp_path / "lines.jsonl.zst", b'{"a":1}\n' * 2**20, 500)
    write_packed(tmp_path / "values.json.zst", b"[{}," * 2**20, 25)
    (tmp_path / "keys.jsonl").write_text("".join(f'{{"{at % 2000}":1}}\n' for at in range(40_000)))
    pyreadstat.write_sav(pd.DataFrame({"a": ["x" * 250]}), sav := tmp_path / "rows.zsav", compress=True)
    one_row = struct.pack("<qq", 1, 1)  # the count of rows is in the header, and again in a later record
    data = sav.read_bytes().replace(one_row, struct.pack("<qq", 1, 19_000_000))
    sav.write_bytes(data[:80] + struct.pack("<i", 19_000_000) + data[84:])
    texts = pd.DataFrame({"a": ["x" * 500_000] * 6000})
    texts.to_stata(tmp_path / "texts.dta", write_index=False, version=118, convert_strl=["a"])
    paths = sorted(tmp_path.iterdir())
    said = subprocess.run([sys.executable, "-c", READER, *paths], capture_output=True, text=True, check=True)
    for path, line in zip(paths, said.stdout.splitlines(), strict=True):
        assert path.name in line and "limit" in line
