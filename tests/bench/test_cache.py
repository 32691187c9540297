import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tabunite.bench.cache.home import Home
from tabunite.bench.cache.store import Step, Store
from tabunite.bench.results import database
from tabunite.errors import TabUniteError


def repeat(out, source, times=1, pause=0):
    text = source.read_text().strip()
    (out / "text").write_text(text)
    time.sleep(pause)
    (out / "text").write_text(text * times)
    return {"letters": len(text) * times}


def meddle(out, source):
    source.write_text("changed")
    return {}


def steps(source, **settings):
    first = Step("first", f"{__name__}:repeat", files={"source": source})
    return first, Step("second", f"{__name__}:repeat", {"source": (first, "text")}, settings=settings)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_text("ab")
    return tmp_path / "source"


def computed(home, chain):
    store = Store(home)
    return [step.stage for step in chain if not store.get(step).cached]


def test_a_change_recomputes_only_as_far_as_it_reaches(home, source):
    assert computed(home, steps(source)) == ["first", "second"]
    assert computed(home, steps(source)) == []
    assert computed(home, steps(source, times=2)) == ["second"]
    source.write_text("ab ")
    assert computed(home, steps(source)) == ["first"]
    source.write_text("abc")
    assert computed(home, steps(source)) == ["first", "second"]


@pytest.mark.parametrize("file", ["text", "manifest.json"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:1]),
        lambda path: path.write_text(path.read_text().replace("ab", "xy").replace('s": 2', 's": 3')),
    ],
    ids=["deleted", "truncated", "changed"],
)
def test_damage_is_noticed_and_rebuilt(home, source, file, damage):
    first, second = steps(source)
    Store(home).get(second)
    damage(Store(home).get(first).folder / file)
    assert computed(home, [first, second]) == ["first"]
    rebuilt = Store(home).get(first)
    assert ((rebuilt.folder / "text").read_text(), rebuilt.notes) == ("ab", {"letters": 2})


def test_two_runs_at_once_compute_once(home, source):
    with ThreadPoolExecutor() as pool:
        both = list(pool.map(lambda _: computed(home, steps(source, pause=0.3)), range(2)))
    assert sorted(both[0] + both[1]) == ["first", "second"]


def test_a_killed_run_leaves_no_lock_and_no_result(home, source):
    first, _ = steps(source)
    key = Store(Home.open(home.root / "other")).get(first).key
    partial = home.folder("cache", "first", f"{key}.partial")
    (partial / "half").write_text("of a file")
    holder = "import sys, filelock\nwith filelock.FileLock(sys.argv[1]): print(flush=True); input()"
    command = [sys.executable, "-c", holder, home.lock(key).lock_file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
    assert list(Store(home).get(first).files) == ["text"]
    assert not partial.exists()


def is_free(home):
    with home.alone("name") as free:
        return free


def test_a_lock_is_shared_until_its_last_holder_is_killed(home):
    holder = (
        "from tabunite.bench.cache.home import Home\n"
        "with Home.open().sharing('name'): print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", holder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        with home.sharing("name"), home.sharing("name"):
            assert not is_free(home)
        assert not is_free(home)
        run.kill()
    assert is_free(home)


def test_a_sharer_waits_while_the_lock_is_held_alone(home):
    def share():
        with home.sharing("name"):
            return "shared"

    with ThreadPoolExecutor() as pool:
        with home.alone("name") as free:
            sharer = pool.submit(share)
            assert free and not is_free(home)
            with pytest.raises(TimeoutError):
                sharer.result(0.2)
        assert sharer.result() == "shared"


def test_a_failure_leaves_a_row_in_runs_and_no_file(home, source):
    with pytest.raises(TypeError):
        Store(home).get(steps(source, times="twice")[1])
    assert not list(home.folder("cache", "second").iterdir())
    rows = database.in_memory(home).sql("SELECT stage, failure FROM runs ORDER BY created_at").fetchall()
    assert rows == [
        ("first", None),
        ("second", "TypeError: can't multiply sequence by non-int of type 'str'"),
    ]


def test_a_file_that_changes_while_it_is_read_is_not_stored(home, source):
    with pytest.raises(TabUniteError, match="changed during the run"):
        Store(home).get(Step("first", f"{__name__}:meddle", files={"source": source}))
    assert not list(home.folder("cache", "first").iterdir())


def test_a_store_is_private_and_of_one_format(home):
    assert home.root.stat().st_mode & 0o077 == 0
    (home.root / "store-format").write_text("2")
    with pytest.raises(TabUniteError, match="store of format '2'"):
        Home.open()
