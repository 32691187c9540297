"""Every metric, described once. It imports no scorer, so that checking a suite or judging scores is quick."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

PERCENT, NUMBER, SHARE, COUNT = "{:.2f}%", "{:,.3f}", "{:.1%}", "{:,.0f}"  # units, as each is printed
STANDARD_ERRORS = 4  # many scores and columns are tested at once, and honest tables must pass them all


class Gate(NamedTuple):
    check: str
    margin: float  # how far above its ideal the score may lie, besides sampling noise
    finding: str  # what the check calls the score
    place: int = 0  # orders the findings of one check
    errors: float = STANDARD_ERRORS
    adds_up: bool = True  # otherwise the score may lie as far above as the larger of margin and noise


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    scorer: str  # module:function within this package; empty for a by-product of another metric's scorer
    unit: str
    best: float | Literal["high", "low", "ideal"]  # "ideal": its scorer measures one, as NAME_ideal
    description: str
    gate: Gate | None = None
    _: KW_ONLY
    heading: str = ""  # gives it a column on the printed leaderboard
    ranked: bool = True
    watched: bool = False  # a fall from one run to the next is flagged
    usual: bool = True  # otherwise it runs only when asked for by name
    numeric_target: bool | None = None  # whether it is for numbers or for classes, if only for one

    @property
    def related(self) -> bool:
        """Whether it is a score of many tables, whose scorer takes a `Database`."""
        return self.scorer.startswith("related.") or self.name == "detector_inversion"

    @property
    def group(self) -> str:
        if self.gate and self.gate.check != "valid_values":
            return "privacy"
        return self.scorer.partition(".")[0]

    def badness(self, value: float) -> float:
        """Lower is better. A measured ideal is not known here, and counts as a low one."""
        if isinstance(self.best, str):
            return -value if self.best == "high" else value
        return abs(value - self.best)


# fmt: off
_ALL = (
    Metric("shape_error", "Shape error", "fidelity.marginals:score_shapes", PERCENT, "low",
           "Gap between single columns; lower is better", heading="shape err%", watched=True),
    Metric("missing_error", "Empty-cell error", "fidelity.marginals:score_shapes", PERCENT, "low",
           "Gap between shares of empty cells; lower is better", ranked=False),
    Metric("trend_error_shared_bins", "Trend error, shared bins", "fidelity.marginals:score_trends", PERCENT,
           "low", "Gap between pairs; lower is better", heading="trend err%", watched=True),
    Metric("trend_error", "Trend error", "fidelity.marginals:score_trends", PERCENT, "low",
           "The same with each table's own bins, as published"),
    Metric("alpha_precision", "Alpha-precision", "fidelity.coverage:score_coverage", NUMBER, "high",
           "1 when rows are as typical as real ones", heading="alpha prec."),
    Metric("beta_recall", "Beta-recall", "fidelity.coverage:score_coverage", NUMBER, 0.5,
           "Coverage: fresh real rows get about 0.5, copies 1", heading="beta recall"),
    Metric("c2st_logistic", "Logistic C2ST", "fidelity.detection:score_logistic_detection", NUMBER, "high",
           "The same with a linear model, which misses most faults", heading="C2ST logistic"),
    Metric("c2st_holdout", "Fresh-rows C2ST", "fidelity.detection:score_holdout_detection", NUMBER, "high",
           "1 when boosted trees cannot tell it from the holdout", heading="C2ST holdout", watched=True),
    Metric("c2st_xgboost", "XGBoost C2ST", "fidelity.detection:score_xgboost_detection", NUMBER, "high",
           "1 when boosted trees cannot tell the tables apart", heading="C2ST XGBoost", watched=True),
    Metric("auc", "AUC", "utility.boosting:score_utility", NUMBER, "high",
           "Trained on the table, tested on the holdout; higher is better",
           heading="AUC", watched=True, numeric_target=False),
    Metric("rmse", "RMSE", "utility.boosting:score_utility", NUMBER, "low",
           "Trained on the table, tested on the holdout; lower is better",
           heading="RMSE", watched=True, numeric_target=True),
    Metric("invalid_share", "Invalid values", "fidelity.validity:score_validity", SHARE, "low",
           "Cells that the real column rules out, in the worst column",
           Gate("valid_values", 0.005, "invalid cells in the worst column"), ranked=False),

    # Those of the papers on differential privacy.
    Metric("pair_error", "Error on pairs", "fidelity.crosstabs:score_crosstabs", PERCENT, "low",
           "Gap between tables of two columns, with numbers in deciles", usual=False),
    Metric("triple_error", "Error on triples", "fidelity.crosstabs:score_crosstabs", PERCENT, "low",
           "The same for three columns", heading="triples err%", usual=False),

    # The VSA+GAN paper's.
    Metric("cs_test", "Chi-squared test", "fidelity.columnwise:score_chi_squared", NUMBER, "high",
           "1 when labels are as common as in the real columns", usual=False),
    Metric("ks_test", "KS test", "fidelity.columnwise:score_kolmogorov_smirnov", NUMBER, "high",
           "1 when numbers are spread as in the real columns", usual=False),
    Metric("c2st_svc", "SVC C2ST", "fidelity.detection:score_svc_detection", NUMBER, "high",
           "1 when a support vector machine cannot tell the tables apart", heading="C2ST SVC", usual=False),
    Metric("utility_categorical", "Learners' F1", "utility.learners:score_learners", NUMBER, "high",
           "Mean of five classifiers", heading="learners' F1", usual=False, numeric_target=False),
    Metric("utility_continuous", "Learners' R2", "utility.learners:score_learners", NUMBER, "high",
           "Mean of five regressors", heading="learners' R2", usual=False, numeric_target=True),
    Metric("pearson_difference", "Pearson distance", "fidelity.columnwise:score_pearson_distance", NUMBER,
           "low", "Gap between the correlations of numbers", usual=False),
    Metric("theil_difference", "Theil distance", "fidelity.columnwise:score_theil_distance", NUMBER, "low",
           "Gap between the associations of labels", usual=False),

    Metric("copied_share", "Copied rows", "privacy.copying:score_copies", SHARE, "low",
           "Equal to a training row in every scored column",
           Gate("no_copying", 0.002, "rows copied whole"), ranked=False),
    Metric("copied_people", "Unique people copied", "privacy.uniques:score_copied_people", COUNT, "low",
           "Rows or fixed traits of one real person alone that come out",
           Gate("no_copying", 0.0, "unique people copied"), ranked=False),
    Metric("near_copy_share", "Near copies", "privacy.copying:score_near_copies", SHARE, "low",
           "Three times closer to one real person than to any other",
           Gate("no_copying", 0.03, "near copies"), ranked=False),
    Metric("matched_count_share", "Matched repeats", "privacy.copying:score_repeats", SHARE, "low",
           "Repeating real rows that repeat exactly as often",
           Gate("no_copying", 0.05, "repeating real rows that repeat exactly as often"), ranked=False),
    Metric("personal_share", "Real personal values", "privacy.personal:score_personal_values", SHARE, "low",
           "Real names, contacts or text, in the worst column",
           Gate("no_leak", 0.001, "real personal values"), ranked=False),
    Metric("identifier_share", "Real identifiers", "", SHARE, "low",
           "Real ids other than row numbers, in the worst column",
           Gate("no_leak", 0.0002, "real identifiers"), ranked=False),
    Metric("real_contacts", "Real contacts", "", COUNT, "low", "Cells that hold a real person's contact",
           Gate("no_leak", 0.0, "real e-mail addresses and long numbers"), ranked=False),
    Metric("dcr_share", "DCR share", "privacy.attacks:score_dcr", SHARE, "ideal",
           "Rows nearer to a training row than to any holdout row",
           Gate("no_leak", 0.05, "rows nearer to train than to holdout", place=1), heading="DCR share"),
    Metric("membership_auc", "Membership AUC", "privacy.attacks:score_membership", NUMBER, 0.5,
           "0.5 when nobody can tell who was in the training rows",
           Gate("no_leak", 0.05, "membership AUC"), heading="member AUC"),
    Metric("membership_tpr", "Members caught", "privacy.attacks:score_membership", SHARE, 0.01,
           "Training rows picked out at 1% false alarms",
           Gate("no_leak", 0.02, "training rows caught at 1% false alarms")),
    Metric("exposure_auc", "Calibrated membership", "privacy.exposure:score_exposure", NUMBER, 0.5,
           "The AUC of an attack that allows for how typical each person is",
           Gate("no_leak", 0.22, "calibrated membership AUC", errors=3.3, adds_up=False), ranked=False),
    Metric("pooled_auc", "Pooled membership", "privacy.exposure:score_exposure", NUMBER, 0.5,
           "The same, averaged with how much nearer to members the rows lie than real ones do",
           Gate("no_leak", 0.15, "pooled membership AUC", errors=3.3, adds_up=False), ranked=False),
    Metric("attribute_advantage", "Attribute inference", "privacy.attacks:score_attribute_inference", SHARE,
           "low", "Extra right guesses of a member's hidden cell, in the worst column",
           Gate("no_leak", 0.05, "advantage in guessing a hidden column", place=1), ranked=False),

    # Histories and related tables. Each is that of the worst table or key.
    Metric("c2st_aggregates", "C2ST with aggregates", "related.detection:score_aggregates", NUMBER, "high",
           "1 when parents with their children's counts and means look real",
           heading="C2ST aggregates", watched=True),
    Metric("c2st_aggregates_holdout", "The same, against held-out people",
           "related.detection:score_aggregates_holdout", NUMBER, "high",
           "Fitting the training people closely cannot raise it", heading="aggregates, holdout"),
    Metric("c2st_sequence", "Sequence C2ST", "related.detection:score_sequences", NUMBER, "high",
           "1 when histories start, move and end as real ones do", heading="C2ST sequence", watched=True),
    Metric("c2st_sequence_holdout", "The same, against held-out histories",
           "related.detection:score_sequences_holdout", NUMBER, "high",
           "Fitting the training people closely cannot raise it", heading="sequence, holdout"),
    Metric("c2st_tables", "C2ST of single tables", "related.detection:score_single_tables", NUMBER, "high",
           "1 when the rows of each table alone look real", heading="C2ST tables"),
    Metric("children_distance", "Children per parent", "related.structure:score_children", NUMBER, "low",
           "KS distance between the numbers of children; lower is better", heading="children KS"),
    Metric("key_trend_error", "Trend error across keys", "related.structure:score_key_trends", PERCENT, "low",
           "Gap between pairs of a parent's and a child's column; lower is better", heading="key trend err%"),
    Metric("broken_rules", "Broken rules across tables", "related.rules:score_rules", SHARE, "low",
           "Rows that break a total, an order or an equality that all real rows keep", ranked=False),
    Metric("orphan_share", "Orphans", "related.structure:score_orphans", SHARE, "ideal",
           "References to no row, against the real tables' own",
           Gate("valid_values", 0.0, "references to no row"), ranked=False),
    Metric("duplicate_keys", "Duplicate keys", "related.structure:score_duplicates", COUNT, "low",
           "Rows that repeat a unique key, or lack their key",
           Gate("valid_values", 0.0, "duplicate or empty keys"), ranked=False),
    Metric("copied_families", "Families copied", "related.people:score_copied_families", COUNT, "low",
           "Most rows of one real person come out together",
           Gate("no_copying", 0.0, "families copied"), ranked=False),
    Metric("near_family_share", "Near copies of people", "related.people:score_near_families", SHARE, "low",
           "Three times closer to one real person's columns and aggregates than to any other's",
           Gate("no_copying", 0.03, "near copies of whole people"), ranked=False),
    Metric("detector_inversion", "Detector misled by copies", "", NUMBER, "low",
           "How far a detector's AUC falls under 0.5, as only twins make it",
           Gate("no_copying", 0.1, "fall of a detector's AUC under 0.5"), ranked=False),
    Metric("graph_reuse", "Real graph reused", "related.graph:score_graph_reuse", SHARE, "low",
           "Real rows that their links alone single out, and that come out so linked",
           Gate("no_copying", 0.1, "real links reused"), ranked=False),
    Metric("person_membership_auc", "Membership of whole people", "related.people:score_person_membership",
           NUMBER, 0.5, "0.5 when nobody can tell whose rows were in the training tables",
           Gate("no_leak", 0.05, "membership AUC of whole people"), heading="person AUC"),
    Metric("person_exposure_auc", "Calibrated membership of people", "related.people:score_person_membership",
           NUMBER, 0.5, "The same attack, allowing for how typical each person is",
           Gate("no_leak", 0.22, "calibrated membership AUC of whole people", errors=3.3, adds_up=False),
           ranked=False),
)
# fmt: on

REGISTRY = {metric.name: metric for metric in _ALL}  # in the order of scoring
HEADLINES = ("c2st_holdout", "c2st_xgboost", "c2st_logistic", "auc", "rmse")
SHOWN = [REGISTRY[name] for name in dict.fromkeys([*HEADLINES, *REGISTRY])]  # in the order of display
_SCORERS = {metric.name: f"{__package__}.{metric.scorer}" for metric in _ALL if metric.scorer}
SCORERS = {name: scorer for name, scorer in _SCORERS.items() if not REGISTRY[name].related}
RELATED_SCORERS = {name: scorer for name, scorer in _SCORERS.items() if REGISTRY[name].related}
METRICS = tuple(name for name in SCORERS if REGISTRY[name].usual)
PRIVACY_METRICS = tuple(name for name in METRICS if REGISTRY[name].group == "privacy")
UTILITY_METRICS = tuple(name for name in METRICS if REGISTRY[name].group == "utility")
