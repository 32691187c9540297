import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from tabunite import read_table, write_table
from tabunite.bundle import Bundle
from tabunite.files import atomic_path, write_text
from tabunite.io.layout import Layout
from tabunite.io.reading import open_table
from tabunite.io.writing import write_filled

TABLE = pd.DataFrame({"n": [1, 2]})
WRITERS = {
    **dict.fromkeys(("a.csv", "a.csv.gz", "a.xlsx", "a.parquet"), lambda path: write_table(TABLE, path)),
    "a.tabunite": Bundle().save,
    "a.html": lambda path: write_text(path, "new"),
}


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def existing(path, permissions):
    path.write_text("n\n1\n2\n")
    path.chmod(permissions)
    return path


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("link", [None, "symlink_to", "hardlink_to"])
def test_an_output_keeps_its_permissions_and_its_link(tmp_path, name, link):
    WRITERS[name](fresh := tmp_path / f"fresh{name}")
    assert mode(fresh) == 0o644
    path = kept = existing(tmp_path / f"kept{name}", 0o640)
    if link:
        getattr(path := tmp_path / name, link)(kept)
    WRITERS[name](path)
    assert (kept.read_bytes(), mode(kept)) == (fresh.read_bytes(), 0o640)
    assert path.samefile(kept)
    assert {*tmp_path.iterdir()} == {fresh, kept, path}


def test_a_link_to_a_file_that_is_not_there_yet_stays(tmp_path):
    (link := tmp_path / "link").symlink_to("later")
    write_text(link, "new")
    assert (tmp_path / "later").read_text() == "new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        heard = pool.submit(pipe.read_text)
        write_text(pipe, "new")
    assert (heard.result(), pipe.is_fifo()) == ("new", True)


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_failed_write_is_never_seen(tmp_path, is_linked):
    path = existing(tmp_path / "a", 0o644)
    if is_linked:
        (tmp_path / "b").hardlink_to(path)
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as partial:
        partial.write_text("half")
        assert mode(partial) == 0o600
        raise KeyboardInterrupt
    assert (path.read_text(), partial.exists()) == ("n\n1\n2\n", False)


@pytest.mark.parametrize(
    ("source", "before", "after"),
    [(0o600, None, 0o600), (0o640, 0o666, 0o660), (0o644, 0o600, 0o600), (0o444, None, 0o644)],
)
def test_real_rows_are_no_more_readable_than_their_input(tmp_path, source, before, after):
    real, out = existing(tmp_path / "in.csv", source), tmp_path / "out.csv"
    if before:
        existing(out, before)
    write_filled(open_table(real), read_table(real), read_table(real), Layout(), out)
    assert mode(out) == after


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_owner_and_group_stay_and_another_group_reads_no_real_rows(tmp_path):
    os.chown(path := existing(tmp_path / "a", 0o640), 1234, 4321)
    write_text(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid, mode(path)) == (1234, 4321, 0o640)
    write_table(TABLE, tmp_path / "b.csv", source=path)
    assert mode(tmp_path / "b.csv") == 0o600
