import pytest
from markdown_it import MarkdownIt

from tabunite.bench.papers.selection import select_published
from tabunite.bench.papers.specs import SPECS
from tabunite.bench.papers.summary import published_frame
from tabunite.bench.papers.tables import build_table


def build(name, results):
    return build_table(SPECS[name], results, published_frame(select_published(SPECS[name])))


def rows_of(panel):
    return {row.pop("model"): row for row in panel.records()}


def test_every_report_has_a_spec():
    assert list(SPECS)[:-1] == [*(f"table_{each}" for each in (1, 2, *range(9, 16))), "figure_3", "figure_4"]


@pytest.mark.parametrize("name", [name for name in SPECS if name.startswith("table")])
def test_a_table_that_was_not_run_still_has_each_published_figure_once(name):
    tidy, page = build(name, [])
    theirs = tidy.dropna(subset="published")[["dataset", "model", "metric", "published"]]
    assert sorted(map(tuple, theirs.to_numpy())) == sorted(
        each[1:5] for each in select_published(SPECS[name])
    )
    assert set(tidy["status"]) == {"not run"}
    assert "The suite runs none of this." in page.notes


def test_the_papers_own_scores_get_the_ranks_that_it_prints(result):
    figures = select_published(SPECS["table_2"])
    _, page = build(
        "table_2", [result(each.model, each.dataset, {each.metric: each.value}) for each in figures]
    )
    census, beijing = map(rows_of, page.panels)
    assert [row["rank"] for row in census.values()] == [f"{rank} ({rank})" for rank in "58643712"]
    assert [row["rank"] for row in beijing.values()] == [f"{rank} ({rank})" for rank in "78563421"]
    assert (beijing["dicflow"]["CDE % ↑"], beijing["dicflow"]["β % ↑"]) == (
        "98.15 (98.15 ± 0.17)",
        "60.69 (60.69 ± 0.40)",
    )


def test_gaps_subsets_and_extra_rows_are_told_apart(result):
    tidy, page = build(
        "table_1",
        [
            *(result("i2bflow", "adult", {"auc": auc}) for auc in (0.90, 0.91, 0.92)),
            result("i2bflow", "adult", {"auc": 0.7}, settings={"steps": 5}, effort="high"),
            result("codi", "adult", {"auc": None, "rmse": None}),
            *(result("tvae", "adult", {"auc": auc}) for auc in (0.8, None)),
            result("great", "adult", {"auc": 0.6}, train_rows=1000),
            result("real", "adult", {"auc": 0.99}),
            result("tabunite", "adult", {"auc": 0.95}),
            result("tabunite", "shop", {"rmse": 3.0}),
        ],
    )
    rows = rows_of(page.panels[0])
    expected = {
        "real (control)": ("0.990 (0.927 ± 0.000)", "—"),
        "tabunite": ("0.950", "1"),
        "i2bflow": ("0.910 ± 0.010 (0.911 ± 0.001)", "2 (1)"),
        "tvae": ("0.800‡ (0.878 ± 0.004)", "3 (8)"),
        "i2bflow (high effort, steps=5)": ("0.700 (0.911 ± 0.001)", "4 (1)"),
        "great": ("0.600† (0.844 ± 0.005)", "5 (10)"),
        "codi": ("failed (0.871 ± 0.006)", "— (9)"),
        "stasy": ("— (0.906 ± 0.001)", "— (4)"),
    }
    assert {model: (rows[model]["adult AUC ↑"], rows[model]["rank"]) for model in expected} == expected
    assert rows["tabunite"]["shop RMSE ↓"] == "3.000"
    assert "† great ran on a subset, 1,000 training rows of adult." in page.notes
    assert page.notes[0].startswith("Effort: quick. Policy: paper.")
    tvae = tidy.query("model == 'tvae' and dataset == 'adult'").iloc[0]
    assert tvae[["samples", "failed_samples", "status"]].tolist() == [1, 1, "partial"]


def test_a_failure_comes_last_and_a_model_on_one_data_set_moves_no_rank(result):
    errors = {"tvae": (1, None), "ctgan": (2, 2), "codi": (3, 1), "stasy": (4, 3), "smote": (0, 0)}
    results = [
        result(model, dataset, {"shape_error": error})
        for model, pair in errors.items()
        for dataset, error in zip(("adult", "magic"), pair, strict=True)
    ]
    results += [result(f"mine-{number}", "magic", {"shape_error": 1.5}) for number in range(9)]
    tidy, page = build("table_10", results)
    ranks = tidy.dropna(subset="rank").groupby("model")["rank"].first().to_dict()
    assert ranks == {"ctgan": 1, "codi": 1, "tvae": 3, "stasy": 4}
    assert "over adult, magic;" in page.notes[-1]


def test_a_name_stays_text_in_every_format(result, written):
    name = r"[a](b) *c* _d_ <i>|`e` $\frac$ 5% & #1"
    report = written("table_15", [result(name, "adult", {"dcr_share": 0.5})])
    assert report.tidy["model"].iloc[-1] == name
    cells = [token for token in MarkdownIt().enable("table").parse(report.markdown) if token.children]
    assert [("text", name)] in [[(part.type, part.content) for part in cell.children] for cell in cells]
    assert (
        r"{[a](b) *c* \_d\_ \textless{}i\textgreater{}\textbar{}`e` "
        r"\$\textbackslash{}frac\$ 5\% \& \#1} & 50.00"
    ) in report.latex
    assert report.latex.isascii()
    assert report.png.read_bytes().startswith(b"\x89PNG")  # read as mathematics, the name would have raised
