from tabunite.bench.results.leaderboard import boards

GANS = """
metrics = ["ks_test", "utility_categorical", "pearson_difference"]
vsa_tables = ["1", "A1", "A2", "A3"]
models = [
    "real",
    { name = "medgan", settings = { steps = 3 } },
    { name = "vsa-medgan", settings = { steps = 3 } },
    { name = "vsa-medgan", settings = { steps = 3, corruption = "none" } },
]
#"""


def test_a_suite_gets_only_its_scores_and_the_papers_tables(project):
    project.edit("suite.toml", "models = ", GANS)
    outcome = project.bench()
    assert outcome.success
    wanted = {"ks_test", "utility_categorical", "pearson_difference"}
    scores = dict(project.sql("SELECT model, list(metric) FROM leaderboard GROUP BY model"))
    assert set(scores["medgan"]) == wanted
    assert set(scores["real"]) > wanted | {"auc", "dcr_share"}  # the first run's scores still stand
    assert {check.check_name for check in outcome.get_asset_check_evaluations()} == {"no_drop"}
    gates = {row["model"].split()[0]: row["gate"] for row in boards(project.home, ["shop"])[0].rows}
    assert (gates["medgan"], gates["i2bflow"], gates["real"][:5]) == ("not run", "passes", "fails")
    ((plain,),) = project.sql("SELECT mean FROM leaderboard WHERE model = 'medgan' AND metric = 'ks_test'")
    tables = {path.stem: path.read_text() for path in project.home.folder("reports").glob("vsa_table_*.md")}
    assert f"| shop | ks_test | medgan (quick, steps=3, safe policy) | {plain:.3f} |" in tables["vsa_table_1"]
    assert "| none |" in tables["vsa_table_a3"]
    assert [text.count("| shop |") for text in tables.values()] == [1] * 4
