"""The two questions that a reader brings: may this be shared, and can it be trusted? In plain words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from tabunite.metrics.gate import CHECKS, Check, Outcome, gaps, shown, worst
from tabunite.metrics.results import Scores
from tabunite.metrics.verdict import realism

_REMAKE = "Make it again with `tabunite synth` under its default model and policy."
_RETRAIN = (
    "Train with less effort or on more people, name the `--person` if people recur, or use `--epsilon`."
)
_LOOKUP = "If that table describes no person, say `lookup = true` for it in the settings; else make it anew."
_REPLACE = "Drop that column with `--drop`, or have it replaced with `--kind COLUMN={}`."
_SHOWS_WHO = "Someone who has a person's record can tell whether that person was in the real data"
# For each score that can fail: the finding, with the score and then its limit, and the next step.
FAULTS = {
    "personal_share": ("{} of the cells hold a real name, contact or text", _REPLACE.format("personal")),
    "real_contacts": ("{} cells hold a real e-mail address or long number", _REPLACE.format("personal")),
    "identifier_share": ("{} of the cells hold a real identifier", _REPLACE.format("identifier")),
    "copied_share": ("{} of the rows are real rows, where chance explains up to {}", _REMAKE),
    "copied_families": ("{} real people or groups come out with most of their rows", _REMAKE),
    "copied_people": ("{} rows that belong to one real person alone come out whole", _REMAKE),
    "graph_reuse": (
        "The real links are reused: {} of the rows that their links single out come out",
        _REMAKE,
    ),
    "near_copy_share": ("{} of the rows are nearly real rows, where chance explains up to {}", _REMAKE),
    "near_family_share": ("{} of the people are nearly real people, where chance explains up to {}", _REMAKE),
    "matched_count_share": ("{} of the repeated real rows are repeated exactly as often", _REMAKE),
    "detector_inversion": ("It holds twins of real rows, which mislead a classifier", _REMAKE),
    "attribute_advantage": (
        "A hidden value is guessed better for people who were in the real data",
        _RETRAIN,
    ),
    "dcr_share": ("{} of the rows lie nearest to someone whom the model saw; the limit is {}", _RETRAIN),
    "membership_tpr": (_SHOWS_WHO, _RETRAIN),
    "membership_auc": (_SHOWS_WHO, _RETRAIN),
    "exposure_auc": (_SHOWS_WHO, _RETRAIN),
    "pooled_auc": (_SHOWS_WHO, _RETRAIN),
    "person_membership_auc": (_SHOWS_WHO, _RETRAIN),
    "person_exposure_auc": (_SHOWS_WHO, _RETRAIN),
    "invalid_share": (
        "{} of the cells hold values that the real column rules out, which can hide a copy from the tests",
        "Mend the column's range, labels or spelling, and test again.",
    ),
    "orphan_share": ("{} of the references lead to no row", "Add the missing rows, or mend the references."),
    "duplicate_keys": (
        "{} rows repeat a key that must be unique, or lack it",
        "Remove them, or say in the settings that this key is not unique.",
    ),
}
_HEADLINES = {
    Outcome.passed: "May be shared",
    Outcome.untested: "Not fully tested",
    Outcome.failed: "Do not share",
}
_TRUST = {
    "high": ("good", "Close to the real data", "Confirm any result that matters on the real data."),
    "fair": ("doubt", "Like the real data in part", "Check the columns and pairs that you rely on."),
    "low": ("bad", "Unlike the real data", "Use it to test software, and draw no conclusions from it."),
    "unknown": ("doubt", "Realism cannot be judged", ""),
}
_TONES = {Outcome.passed: "good", Outcome.untested: "doubt", Outcome.failed: "bad"}


@dataclass(frozen=True)
class Reason:
    finding: str
    place: str = ""  # the table or column at fault


@dataclass(frozen=True)
class Answer:
    tone: str  # good, doubt or bad
    headline: str
    reasons: list[Reason]
    steps: list[str]


def sharing_answer(
    scores: Scores, checks: list[Check], limits: Mapping[str, float], catalogues: Collection[str] = ()
) -> Answer:
    """`catalogues` are the tables that hold no rows of the people."""
    outcome, metrics = worst(checks).outcome, scores.metrics
    found: dict[Reason, str] = {}
    judged = {name for check in checks for name in CHECKS.get(check.name, ())} & limits.keys()
    for name, (finding, step) in FAULTS.items():
        if name in judged and not metrics[name] <= limits[name]:
            text = finding.format(shown(name, metrics[name]), shown(name, limits[name]))
            place = scores.places.get(name, "")
            if place in catalogues:
                step = _LOOKUP
            if (place, step) not in (
                (each.place, its) for each, its in found.items()
            ):  # one fault, seen twice
                found[Reason(f"{text}.", place)] = step
    if any(not check.passed for check in checks if check.name not in CHECKS):
        found[Reason("The model that made it failed its self-check: it remembers real people.")] = _RETRAIN
    if outcome == Outcome.untested:
        found = {
            Reason(f"{gap[0].upper()}{gap[1:]}."): step
            for check in checks
            for gap, step in gaps(check.name, metrics).items()
        }
    reasons = [*found, *([] if outcome == Outcome.failed else _reassurances(metrics, outcome))]
    return Answer(_TONES[outcome], _HEADLINES[outcome], reasons, list(dict.fromkeys(found.values())))


def private_answer(
    scores: Scores, checks: list[Check], limits: Mapping[str, float], epsilon: float
) -> Answer:
    """A private model may not know the real ranges, so values beyond them cost realism and not safety."""
    answer = sharing_answer(scores, [check for check in checks if check.name != "valid_values"], limits)
    if answer.tone != "doubt":
        return answer
    step = f"Go by the guarantee, which needs no test: decide whether ε {epsilon:g} is small enough."
    return replace(answer, steps=[step])


def _reassurances(metrics: Mapping[str, float], outcome: Outcome) -> list[Reason]:
    found = (
        "Every test ran, and none found a copied person, a real name or id, or a sign of who was in the data."
    )
    reasons = [Reason(found if outcome == Outcome.passed else "The tests that could run found no leak.")]
    if (share := metrics.get("copied_share", 0)) >= 0.0005:
        reasons.append(
            Reason(
                f"{share:.1%} of the rows equal a real row, which chance explains: people whom the model "
                f"never saw would match about {metrics['copied_share_ideal']:.1%}."
            )
        )
    return reasons


def trust_answer(scores: Scores, real: dict[str, float], checks: list[Check]) -> Answer:
    level, sentences = realism(scores, real, checks)
    if broken := scores.metrics.get("broken_rules"):
        sentences.append(f"{broken:.1%} of the rows break a rule across tables that all real rows keep.")
    if is_invalid := any(check.name == "valid_values" and not check.passed for check in checks):
        sentences.append("It holds values or keys that the real data rules out.")
    tone, headline, step = _TRUST["fair" if level == "high" and (broken or is_invalid) else level]
    return Answer(tone, headline, [Reason(each) for each in sentences], [step] if step else [])
