from tabunite.bench.chain import Trial
from tabunite.bench.papers.markdown import markdown_table
from tabunite.bench.papers.vsa_tables import TABLES, build_table
from tabunite.datasets.catalog import get_dataset


def runs(model, metric, values, effort="quick", sample=0, **settings):
    return [
        (Trial(get_dataset("adult"), model, effort, "paper", settings, seed, None, sample), {metric: value})
        for seed, value in enumerate(values)
    ]


def test_a_gan_is_compared_with_its_wrapped_self_seed_by_seed():
    scored = [
        *runs("ctgan", "ks_test", [0.5, 0.6, 0.7]),
        *runs("ctgan", "ks_test", [0.0, 0.0, 0.0], effort="high"),
        *runs("vsa-ctgan", "ks_test", [0.50, 0.61, 0.72]),
        *runs("vsa-ctgan", "ks_test", [0.60, 0.71, 0.82], sample=1),
        *runs("vsa-ctgan", "ks_test", [0.1, 0.1, 0.1], corruption="none"),
        *runs("vsa-medgan", "ks_test", [0.9]),
    ]
    assert markdown_table(build_table(TABLES["1"], scored)).splitlines()[2:] == [
        "| adult | ks_test | ctgan (quick) | 0.600 ± 0.100 | 0.660 ± 0.110 | +0.060 ± 0.010 | 3 | better "
        "| 0.81 → 0.82 |"
    ]


def test_a_verdict_needs_a_steady_change_and_knows_which_way_is_better():
    def verdict(plain, wrapped):
        scored = runs("cwgan", "theil_difference", plain) + runs("vsa-cwgan", "theil_difference", wrapped)
        return build_table(TABLES["A2"], scored)[0]["verdict"]

    assert verdict([1, 2, 3], [1.5, 2.6, 3.5]) == "worse"
    assert verdict([1, 2, 3], [0.5, 1.4, 2.5]) == "better"
    assert verdict([1, 2, 3], [0.1, 1.9, 2.8]) == verdict([1], [0]) == verdict([1, 2], [1, 2]) == "unclear"


def test_the_ablation_is_against_swapping():
    scored = runs("vsa-ctgan", "utility_categorical", [0.8, 0.8])
    scored += runs("vsa-ctgan", "utility_categorical", [0.6, 0.6], corruption="mean")
    (row,) = build_table(TABLES["A3"], scored)
    assert (row["corruption"], row["relative"], row["paper, five sets"]) == ("mean", "-25.0%", "-12.6%")
