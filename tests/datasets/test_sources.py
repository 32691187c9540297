import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from tabunite.datasets.sources import Publication, fetch
from tabunite.errors import TabUniteError

ROWS = b"a,b\n1,2\n"


def _archive():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("inner/rows.csv", ROWS)
        archive.writestr("unwanted.txt", "stays packed")
    return packed.getvalue()


ARCHIVE = _archive()


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        answer = self.server.answers.pop(0)
        if isinstance(answer, int):
            self.send_error(answer)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write({"whole": ARCHIVE, "cut": ARCHIVE[:50], "changed": ARCHIVE[::-1]}[answer])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("TABUNITE_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.answers, server.requests = [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(server):
    members = {"inner/rows.csv": hashlib.sha256(ROWS).hexdigest()}
    url = f"http://127.0.0.1:{server.server_port}/toy.zip"
    return Publication("toy", members, url, hashlib.sha256(ARCHIVE).hexdigest())


@pytest.fixture
def into(tmp_path):
    (tmp_path / "into").mkdir()
    return tmp_path / "into"


@pytest.fixture
def mirror(tmp_path, monkeypatch, server):
    monkeypatch.setenv("TABUNITE_MIRROR", str(tmp_path / "mirror"))
    (tmp_path / "mirror/toy/inner").mkdir(parents=True)
    return tmp_path / "mirror/toy"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("answers", [["whole"], [503, "cut", "whole"], [429, "whole"], ["changed", "whole"]])
def test_a_download_is_retried_and_only_its_members_are_kept(server, source, into, answers):
    server.answers = list(answers)
    assert fetch(source, into) == source.url
    assert contents(into) == {"rows.csv": ROWS}
    assert server.requests == len(answers)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([404], "cannot download"),
        ([500] * 3, "cannot download"),
        (["cut"] * 3, "cannot"),
        (["changed"] * 3, "hash"),
    ],
)
def test_a_failed_download_says_what_to_do_and_leaves_nothing(server, source, into, answers, message):
    server.answers = list(answers)
    with pytest.raises(TabUniteError, match=f"{message}.*TABUNITE_MIRROR"):
        fetch(source, into)
    assert contents(into) == {}
    assert server.requests == len(answers)


def test_no_connection(server, source, into):
    server.shutdown()
    server.server_close()
    with pytest.raises(
        TabUniteError, match=r"Connection refused\): check the network, or put toy.zip in <folder>/toy/"
    ):
        fetch(source, into)
    assert contents(into) == {}


@pytest.mark.parametrize(
    ("name", "data"), [("toy.zip", ARCHIVE), ("rows.csv", ROWS), ("inner/rows.csv", ROWS)]
)
def test_the_mirror_comes_first_and_is_checked_too(server, source, into, mirror, name, data):
    (mirror / name).write_bytes(data + b"\n")
    with pytest.raises(TabUniteError, match=f"{name} has the wrong hash"):
        fetch(source, into)
    assert contents(into) == {}
    (mirror / name).write_bytes(data)
    assert fetch(source, into) == "mirror"
    assert contents(into) == {"rows.csv": ROWS}
    assert server.requests == 0


def test_what_the_mirror_lacks_is_downloaded_if_it_can_be(server, source, into, mirror):
    with pytest.raises(TabUniteError, match=r"no download: put inner/rows\.csv"):
        fetch(replace(source, url=None), into)
    server.answers = ["whole"]
    assert fetch(source, into) == source.url


def test_a_file_that_is_published_unpacked_is_kept_as_it_is(server, source, into):
    plain = Publication("toy", {"toy.zip": source.sha256}, source.url)
    server.answers = ["changed"] * 3 + ["whole"]
    with pytest.raises(TabUniteError, match="wrong hash"):
        fetch(plain, into)
    assert contents(into) == {}
    assert fetch(plain, into) == source.url
    assert contents(into) == {"toy.zip": ARCHIVE}


def test_a_mirror_may_hold_a_substitute(server, source, into, mirror):
    either = replace(source, substitutes={"same.csv": hashlib.sha256(ROWS).hexdigest()})
    (mirror / "same.csv").write_bytes(ROWS + b"\n")
    with pytest.raises(TabUniteError, match=r"same\.csv has the wrong hash"):
        fetch(either, into)
    (mirror / "same.csv").write_bytes(ROWS)
    assert (fetch(either, into), contents(into), server.requests) == ("mirror", {"same.csv": ROWS}, 0)


def test_one_bad_member_keeps_the_good_one_out_too(source, into, mirror):
    (mirror / "rows.csv").write_bytes(ROWS)
    (mirror / "more.csv").write_bytes(ROWS)
    with pytest.raises(TabUniteError, match=r"more\.csv has the wrong hash"):
        fetch(replace(source, members=source.members | {"more.csv": "0" * 64}), into)
    assert contents(into) == {}


def test_a_file_without_a_hash_is_copied_quietly_and_with_the_usual_permissions(into, mirror, capfd):
    (mirror / "rows.csv").write_bytes(ROWS)
    assert fetch(Publication("toy", {"rows.csv": None}), into) == "mirror"
    assert (contents(into), capfd.readouterr().err) == ({"rows.csv": ROWS}, "")
    assert (into / "rows.csv").stat().st_mode == (mirror / "rows.csv").stat().st_mode
