from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite.bench.cache import fingerprints
from tabunite.bench.cache.fingerprints import Code, fingerprint

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
IMPORTS = [
    "import toy.{}",
    "from toy import {}",
    "from toy.{} import value",
    "from . import {}",
    "def later():\n    from .{} import value",
]


def take(folder, files, module="toy.m0"):
    for name, text in ({"__init__.py": ""} | files).items():
        path = Path(folder, "toy", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return Code(Path(folder, "toy")).fingerprint([module])


@quick
@given(
    edges=st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from(IMPORTS)), max_size=7),
    edited=st.integers(0, 4),
)
def test_an_edit_counts_exactly_when_its_module_is_imported(edges, edited):
    files = {f"m{number}.py": "value = 0\n" for number in range(5)}
    for importer, imported, form in edges:
        files[f"m{importer}.py"] += form.format(f"m{imported}") + "\n"
    reached = {0}
    for _ in files:
        reached |= {imported for importer, imported, _ in edges if importer in reached}
    with TemporaryDirectory() as folder:
        before = take(folder, files)
        after = take(folder, files | {f"m{edited}.py": files[f"m{edited}.py"].replace("= 0", "= 1")})
    assert (before != after) == (edited in reached)


@quick
@given(st.text(st.characters(categories=("L", "N", "P", "Zs"))))
def test_comments_docstrings_and_layout_do_not_count(words):
    dressed = f"{words!r}\n# : {words}\ndef f(\n    x,\n):\n    {words!r}\n\n    return (x)  # : {words}\n"
    with TemporaryDirectory() as folder:
        assert take(folder, {"m0.py": "def f(x): return x"}) == take(folder, {"m0.py": dressed})


values = st.recursive(st.none() | st.booleans() | st.integers() | st.text(max_size=3), st.lists, max_leaves=4)


@quick
@given(st.dictionaries(st.text(max_size=3), values), st.text(max_size=3), values)
def test_settings_count_by_value_and_not_by_order(chosen, name, value):
    assert fingerprint(chosen) == fingerprint(dict(reversed(chosen.items())))
    is_same = name in chosen and repr(chosen[name]) == repr(value)
    assert (fingerprint(chosen) == fingerprint(chosen | {name: value})) == is_same


LAZY_EXPORTS = "if TYPE_CHECKING:\n    from toy.m1 import one\n    from toy.m2 import two\n"


@pytest.mark.parametrize(
    ("source", "edited", "counts"),
    [
        ("from toy import one", "m1.py", True),
        ("from toy import one", "m2.py", False),
        ("if TYPE_CHECKING:\n    import toy.m1", "m1.py", False),
        ("import toy.page.html", "page/templates/page.html", True),
        ("import toy.page.html", "page/__init__.py", True),
        ("import toy.m1", "page/templates/page.html", False),
    ],
)
def test_exports_types_and_templates(tmp_path, source, edited, counts):
    names = ["m1.py", "m2.py", "page/__init__.py", "page/html.py", "page/templates/page.html"]
    files = dict.fromkeys(names, "x = 0") | {"__init__.py": LAZY_EXPORTS, "m0.py": source}
    assert (take(tmp_path, files) != take(tmp_path, files | {edited: "x = 1"})) == counts


@pytest.mark.parametrize(("upgraded", "counts"), [("sklearn", True), ("torch", False)])
def test_only_imported_libraries_count(tmp_path, monkeypatch, upgraded, counts):
    files = {"m0.py": "from sklearn.tree import export_text"}
    before, installed = take(tmp_path, files), fingerprints.library_versions
    assert installed(upgraded)
    monkeypatch.setattr(fingerprints, "library_versions", lambda x: ["99"] if x == upgraded else installed(x))
    assert (before != take(tmp_path, files)) == counts


def test_what_is_remembered_of_a_file_is_used_only_for_the_same_bytes(tmp_path, monkeypatch):
    def remembering():
        return Code(tmp_path / "toy", tmp_path / "memory").fingerprint(["toy.m0"])

    before = take(tmp_path, {"m0.py": "import toy.m1", "m1.py": "x = 0"})
    assert remembering() == before
    with monkeypatch.context() as patch:
        patch.delattr(fingerprints, "_WhatRuns")
        assert remembering() == before
    after = take(tmp_path, {"m1.py": "x = 1"})
    assert remembering() == after != before
    (tmp_path / "memory").write_text("{cut")
    assert remembering() == after
