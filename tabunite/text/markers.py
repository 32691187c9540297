"""The words that may stand for a missing cell in an output. Any other may be one person's, however often."""

import numpy as np
import pyarrow as pa

from tabunite.text.matching import matches

_WORDS = (
    "not|no|non|don'?t|do|to|be|yet|applicable|available|answer|answered|asked|known|know|given|provided|stated"
    "|recorded|reported|measured|detected|determined|specified|disclosed|data|value|response|result|prefer|say"
    "|pending|open|ongoing|absent|blank|empty|void|error|invalid|refused|declined|skipped|withheld|suppressed"
    "|confidential|private|redacted|undefined|unspecified|unavailable|tbd|tba|tbc|dk|dnf|dns|nd|nr|ns|unk|lod|loq"
    "|keine?|angabe|unbekannt|offen|fehlt|entfällt|inconnu|desconocido|нет|данных|无|不明|未知"
)
_MARKER = rf"(?i)^[^\pL\pN]{{0,3}}(?:(?:{_WORDS}|[a-z])(?:[^\pL\pN]{{1,2}}|$)){{0,4}}$"


def is_plain_marker(words: pa.Array) -> np.ndarray:
    return matches(words, _MARKER)
