"""The kinds of column. It imports nothing, so that settings and `--help` can name them."""

from enum import StrEnum


class Kind(StrEnum):
    number = "number"
    category = "category"
    ordered = "ordered"
    boolean = "boolean"
    datetime = "datetime"
    identifier = "identifier"
    personal = "personal"
    text = "text"
    constant = "constant"
    structured = "structured"


# Their values are made up afresh, never learned.
FAKE_KINDS = (Kind.identifier, Kind.personal, Kind.text)
LABEL_KINDS = (Kind.category, Kind.ordered)

SCALES = (
    ("none", "very low", "low", "medium", "moderate", "high", "very high", "urgent", "critical"),
    ("xxs", "xs", "s", "m", "l", "xl", "xxl", "xxxl"),
    ("tiny", "small", "medium", "large", "huge"),
    ("very poor", "very bad", "poor", "bad", "fair", "average", "good", "very good", "excellent"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
    ("very dissatisfied", "dissatisfied", "neutral", "satisfied", "very satisfied"),
    ("never", "rarely", "sometimes", "often", "usually", "always"),
    ("none", "mild", "moderate", "severe"),
    ("bronze", "silver", "gold", "platinum"),
)
