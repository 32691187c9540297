"""Finding names and contact details inside longer texts, and masking them."""

import re
from collections.abc import Iterable
from itertools import pairwise

from tabunite.personal import east_asian, lexicon
from tabunite.personal.given_names import GIVEN_NAMES
from tabunite.personal.names import is_initial
from tabunite.personal.vocabulary import EVERYDAY, PARTICLES, THINGS, TITLES
from tabunite.personal.words import EAST_ASIAN, WORD, fold, folded

Span = tuple[int, int, str]

_CONTACTS = re.compile(
    r"(?P<email>(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)*\.[^\W\d]{2,})"
    r"|(?<![A-Za-z\d])(?:"
    r"(?P<account>(?i:[A-Z]{2}\d{2}(?=(?: ?[A-Z]){0,4}(?: ?\d){7})"
    r"(?: ?[A-Z\d]{4}){2,7}(?: ?\d{1,3}|[A-Z\d]{1,3})?)"
    r"|\d{3}-\d{2}-\d{4}|(?<![\d.])[3-6]\d{3}(?:[ -]?\d{4}[ -]?\d{4}[ -]?\d{4}|[ -]?\d{6}[ -]?\d{5})"
    r"|(?:\d{4,6}[ -]?)?(?:[*xX•]{4,}[ -]?)+\d{4})"
    r"|(?P<phone>\+\d(?:[ ()./-]{0,2}\d){7,14}|(?:1[-. ])?(?:\(\d{2,5}\) ?|\d{3}[-. ])\d{3,4}[-. ]\d{4}"
    r"|(?<![\d.,/-])(?!\d\d[ /-]\d\d[ /-]\d{4})0[1-9](?:[ /-]?\d){8,10}"
    r"|0\d(?:\.\d\d){4}|(?<![\d.])1[3-9]\d{9})"
    r")(?![A-Za-z\d])"
)
_ANNOUNCED_NUMBER = re.compile(
    r"(?i)(?:\b(?:tel|phone|call|mobile|fax|тел|card|acct|account|konto)|电话|電話|전화)"
    r"\W{1,3}(\d(?:[ -]?\d){6,})"
)
# After these comes a person even if no list has the name: "referred by", "transfer to".
_VERBS = folded(
    "transfer payment paid sent received refund referred assigned approved reviewed signed seen called"
    " handled escalated forwarded zelle venmo überweisung zahlung gutschrift dauerauftrag virement"
    " transferencia pago bonifico overboeking przelew перевод оплата تحويل دفع μεταφορά"
)
_PREPOSITIONS = folded("to from by for with an von de à a para por naar aan od dla от для إلى من σε από")
# Unlike "to" and "from", these seldom lead up to a place that shares a given name, such as Sofia.
_COMPANY = folded("for with by für mit pour avec para con voor met dla для")
_SURE_TITLES = folded("mr mrs dr prof herr herrn frau mme mlle sra srta dra dott dhr mevr attn г-н г-жа д-р")
_ROLES = folded("nurse patient customer client owner payee")
MASK = re.compile(r"\[(?:name|email|phone|account|number)\]")


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text
        self.contacts: list[Span] = [(*each.span(), str(each.lastgroup)) for each in _CONTACTS.finditer(text)]
        announced = [each.span(1) for each in _ANNOUNCED_NUMBER.finditer(text)]
        self.contacts += [(*span, "number") for span in announced if not _overlaps(span, self.contacts)]
        taken = [*self.contacts, *((*each.span(), "") for each in MASK.finditer(text))]
        self.words = [each for each in WORD.finditer(text) if not _overlaps(each.span(), taken)]
        self.keys = [fold(each[0]) for each in self.words]
        self.is_lower = text.islower()

    def names(self, cues: frozenset[str] = frozenset()) -> list[Span]:
        spans = [
            (self.words[run[0]].start(), self.words[run[-1]].end(), "name")
            for run in self._runs()
            if self._is_name(run, cues)
        ]
        if EAST_ASIAN.search(self.text):
            spans += [(*span, "name") for span in east_asian.find_names(self.text, bool(self.contacts))]
        return spans

    def _runs(self) -> list[list[int]]:
        """Neighbouring words that could each be part of a name."""
        runs: list[list[int]] = []
        for at, (word, key) in enumerate(zip(self.words, self.keys, strict=True)):
            joins = bool(runs) and runs[-1][-1] == at - 1 and self._follows(at)
            is_capital = (self.is_lower or not word[0][0].islower()) and not EAST_ASIAN.match(key)
            is_part = is_capital and key not in EVERYDAY and key not in TITLES and key not in _SURE_TITLES
            if joins and (is_part or key in PARTICLES):
                runs[-1].append(at)
            elif is_part or (is_capital and key in GIVEN_NAMES):
                runs.append([at])
        return runs

    def _follows(self, at: int) -> bool:
        return bool(re.fullmatch(r"[.,_/]?\s*", self.text[self.words[at - 1].end() : self.words[at].start()]))

    def _is_name(self, run: list[int], cues: frozenset[str]) -> bool:
        keys = [self.keys[at] for at in run if self.keys[at] not in PARTICLES]
        before = ["", "", *self.keys[: run[0]]][-2:]
        full = [key for key in keys if not is_initial(key)]
        if not full:
            return False
        if self._follows(run[0]) and self._is_titled(before[1], run[0], full[0]):
            return True
        if full[-1] in THINGS - {"park", "day", "west"}:
            return False
        is_cued = (
            before[1] in cues
            or (before[1] in _PREPOSITIONS and before[0] in _VERBS)
            or (before[1] in _VERBS | _ROLES and self.words[run[0]][0].istitle())
        )
        if len(keys) < 2:
            is_company = before[1] in _COMPANY and _is_unusual(full[0]) and full[0] not in lexicon.places()
            return (is_cued or is_company) and full[0] in GIVEN_NAMES
        if self.is_lower and self.text.isascii() and not is_cued and GIVEN_NAMES.isdisjoint(keys):
            return False
        if " ".join(self.keys[run[0] : run[-1] + 1]) in lexicon.places():
            return False
        if len(full) < len(keys) and self._has_initial(run) and lexicon.is_family(full[-1]):
            return _is_unusual(full[-1]) or len(full) == 1
        if is_cued and len(full) > 1 and (all(map(_is_unusual, full[:2])) or _are_listed(full)):
            return True
        pairs = zip(["", *full], pairwise(full), strict=False)
        return any(earlier not in THINGS and _is_pair(*pair) for earlier, pair in pairs)

    def _is_titled(self, title: str, at: int, key: str) -> bool:
        if title in _SURE_TITLES:
            is_plain = self.words[at - 1][0].istitle()  # DR is also a debit
            return is_plain or _is_unusual(key) or lexicon.is_family(key)
        if title in _ROLES and self.words[at][0].istitle():
            return _is_unusual(key) and (_is_known(key) or title == "nurse")
        return title in TITLES and _is_unusual(key) and _is_known(key)

    def _has_initial(self, run: list[int]) -> bool:
        return any(
            is_initial(self.keys[at]) and self.text.startswith(".", self.words[at].end()) for at in run
        )

    def masked(self, names: list[Span]) -> str:
        """Beside a personal value, a word stays only if it is an ordinary one: any other may be a name."""
        spans = self.contacts + names
        if not spans:
            return self.text
        for word, key in zip(self.words, self.keys, strict=True):
            if EAST_ASIAN.match(key):
                is_doubtful = not names and _is_unusual(key)
            else:
                is_listed = key not in EVERYDAY and not word[0].islower() and _is_known(key)
                is_doubtful = key not in TITLES and (_is_unusual(key) or is_listed)
            if is_doubtful:
                spans.append((*word.span(), "name"))
        numbers = [(*each.span(), "number") for each in re.finditer(r"\d[\d./-]+\d", self.text)]
        spans += [each for each in numbers if not _overlaps(each[:2], spans)]
        pieces, done = [], 0
        for start, end, sort in sorted(spans):
            if start >= done:
                pieces += [self.text[done:start], f"[{sort}]"]
            done = max(done, end)
        return re.sub(r"\[name\](?:[\s.,]*\[name\])+", "[name]", "".join(pieces) + self.text[done:])


def _overlaps(span: tuple[int, int], others: list[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end, _ in others)


def _is_unusual(key: str) -> bool:
    return not lexicon.is_ordinary(key)


def _is_known(key: str) -> bool:
    return lexicon.is_given(key) or lexicon.is_family(key)


def _are_listed(keys: list[str]) -> bool:
    return lexicon.is_given(keys[0]) and (lexicon.is_family(keys[1]) or _is_unusual(keys[1]))


def _is_pair(first: str, second: str) -> bool:
    """A given name and a family name, in either order, or a very common given name and an unknown word."""
    if first in THINGS or min(len(first), len(second)) < (3 if (first + second).isascii() else 2):
        return False
    if first[0] in "למ" and lexicon.is_given(first[1:]):  # Hebrew joins "to" and "from" to the name
        first = first[1:]
    for given, family in ((first, second), (second, first)):
        is_listed = lexicon.is_given(given) and lexicon.is_family(family) and _is_unusual(given)
        if is_listed and (_is_unusual(family) or (given in GIVEN_NAMES and given == first)):
            return True
    return lexicon.is_widespread(first) and _is_unusual(second) and len(second) > 3


def mentions_somebody(text: str) -> bool:
    parsed = _Text(text)
    return bool(parsed.contacts or parsed.names())


def is_plain_label(text: str) -> bool:
    """Whether it has everyday words and no long number, like `Card payment`."""
    keys = [fold(word) for word in WORD.findall(text)]
    is_everyday = any(
        key in EVERYDAY or key in THINGS or not (_is_unusual(key) or _is_known(key)) for key in keys
    )
    return is_everyday and not re.search(r"\d{3}|@", text)


def mask(labels: Iterable[str]) -> list[str]:
    """`SEPA [name] [account]` for each label of a column that holds such values; the others as they are."""
    texts = [_Text(label) for label in labels]
    found = [text.names() for text in texts]
    # A word that leads up to a name in one label leads up to names in the others.
    cues = frozenset(
        fold(words[-1])
        for text, names in zip(texts, found, strict=True)
        for start, _, _ in names
        if (words := WORD.findall(text.text[:start]))
    )
    return [
        text.masked(text.names(cues) if cues else names) for text, names in zip(texts, found, strict=True)
    ]
