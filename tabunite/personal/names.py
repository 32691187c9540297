"""Taking a name apart, and judging whether a column's values are names."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tabunite.personal import east_asian, lexicon
from tabunite.personal.given_names import GIVEN_NAMES
from tabunite.personal.vocabulary import EVERYDAY, PARTICLES, SUFFIXES, THINGS, TITLES
from tabunite.personal.words import EAST_ASIAN, LETTER, WORD, fold

_NAME_CHARACTERS = re.compile(rf"(?:{LETTER}|[\s.,'\u2019\u05f3\u200c-])+")
_ASIDE = re.compile(r"\(.*?\)|\".*?\"|\s[BM]\.(?:Sc|Eng|A)\.$")
_TWO_ENDS = re.compile(r"\S+ - \S+")
_THAI_TITLE = re.compile("^(นางสาว|นาง|นาย)")  # written without a space


@dataclass(frozen=True)
class Name:
    title: str  # as written, with its full stop
    words: list[str]  # names and initials
    before_comma: int  # how many of them; 0 without a comma

    @classmethod
    def parse(cls, text: str) -> "Name":
        text = _THAI_TITLE.sub(r"\1 ", _ASIDE.sub("", text))
        title, before_comma, starts_part = "", 0, True
        words: list[str] = []
        for match in WORD.finditer(text):
            word, key, after = match[0], fold(match[0]), text[match.end() :]
            is_title = key in TITLES or (before_comma and len(key) > 2 and after.startswith(". "))
            if is_title and starts_part and (before_comma or WORD.search(after)):
                title = title or word + "." * after.startswith(".")
            elif not (key in SUFFIXES and len(words) > 1) and not (word in PARTICLES and after):
                words.append(word)
                starts_part = after.startswith(",") and not before_comma
                before_comma = len(words) if starts_part else before_comma
        return cls(title, words, before_comma if before_comma < len(words) else 0)

    @classmethod
    def title_in(cls, text: str) -> str:
        """Quicker than parsing, where most names have none."""
        may_have = (
            _THAI_TITLE.match(text) or ". " in text or not TITLES.isdisjoint(re.split(r"[\s.,]+", fold(text)))
        )
        return cls.parse(text).title if may_have else ""

    @property
    def keys(self) -> list[str]:
        """The words that are more than an initial, folded."""
        return [fold(word) for word in self.words if not is_initial(word)]


def is_initial(word: str) -> bool:
    return len(word) == 1 and not EAST_ASIAN.match(word)


class NameEvidence:
    """What share of some distinct values look like people, and what share like something else."""

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        shaped = [Name.parse(text) for text in texts if _NAME_CHARACTERS.fullmatch(_ASIDE.sub("", text))]
        # Prose and species start with a capital and go on without. Names are all of one case.
        self.names = [
            name
            for name in shaped
            if name.keys and len(name.words) <= 6 and len({word[0].islower() for word in name.words}) == 1
        ]
        self.is_east_asian = sum(bool(EAST_ASIAN.match(text)) for text in texts) > len(texts) / 2

    def _share(self, holds: Callable[[Name], object]) -> float:
        return sum(bool(holds(name)) for name in self.names) / len(self.texts)

    @property
    def shaped(self) -> float:
        return len(self.names) / len(self.texts)

    @property
    def are_full(self) -> bool:
        if self.is_east_asian:
            return self._share(lambda name: east_asian.locale_of(" ".join(name.words))) >= 0.5
        return self._share(lambda name: len(name.words) > 1) > 0.7 * self.shaped

    @property
    def are_capitalised(self) -> bool:
        return self._share(lambda name: not name.words[0][0].islower()) > 0.7

    @property
    def have_common_names(self) -> bool:
        return self._share(lambda name: len(name.keys) > 1 and GIVEN_NAMES.intersection(name.keys)) > 0.5

    @property
    def are_joined_codes(self) -> bool:
        """Such as routes: all words are in capitals and of one length, or two are joined by a spaced dash."""
        words = [word for text in self.texts for word in re.findall(f"{LETTER}+", text)]
        are_alike = len({len(word) for word in words}) == 1 and all(map(str.isupper, words))
        are_ends = all(_TWO_ENDS.fullmatch(text) for text in self.texts)
        return (are_ends or (are_alike and len(set(words)) > 5)) and not self.have_common_names

    def are_strange(self) -> bool:
        """Whether nearly all are two or three words that are in no list: rare names, more often than not."""
        share = self._share(
            lambda name: (
                len(name.words) in (2, 3)
                and not any(map(lexicon.is_ordinary, name.keys))
                and name.keys[0] not in lexicon.places()
                and not _is_place(name)
            )
        )
        return share >= 0.9 and len(self.texts) >= 10

    def are_things(self) -> bool:
        """Firms, places or plain words. It takes much to say so, since a wrong yes lets names out."""
        words = [[fold(word) for word in WORD.findall(text)] for text in self.texts]
        marked = [len(each) > 1 and not {each[0], each[-1]}.isdisjoint(THINGS) for each in words]
        plain = [" ".join(each) in lexicon.places() or any(map(lexicon.is_ordinary, each)) for each in words]
        known = [any(map(lexicon.is_given, each)) or all(map(lexicon.is_family, each)) for each in words]
        others = sum(m or (p and not k) for m, p, k in zip(marked, plain, known, strict=True))
        has_few_names = sum(known) < 0.4 * len(words) and sum(plain) >= 0.3 * len(words)
        return others >= 0.5 * len(words) or has_few_names

    def sort(self) -> str | None:
        """`name`, `first name` or `last name`, if the values alone say so."""
        if self.shaped < 0.5 or len(self.names) < 3:
            return None
        is_lower = all(text.islower() and text.isascii() for text in self.texts)
        if is_lower and not self._share(lambda name: GIVEN_NAMES.intersection(name.keys)):
            return None  # plain labels, for which the long lists need not be loaded
        if self.is_east_asian:
            full = [name for name in self.names if east_asian.locale_of(" ".join(name.words))]
            if len(full) >= max(0.65 * len(self.texts), 5) and len({name.words[0][0] for name in full}) > 2:
                return "name" if self._share(_is_place) < 0.3 else None
        if self._share(lambda name: len(name.words) > 1) >= 0.5:
            return "name" if self._are_full_names() else None
        if len(self.names) < 6 or self._share(lambda name: name.keys[0] in EVERYDAY) > 0.1:
            return None
        return self.single_sort()

    def _are_full_names(self) -> bool:
        if self._share(lambda name: THINGS.isdisjoint(name.keys) and EVERYDAY.isdisjoint(name.keys)) < 0.5:
            return False
        people = self._share(_is_person)
        is_enough = people >= (0.4 if self.are_capitalised else 0.6) and people * len(self.texts) > 2.5
        return is_enough and self._share(_is_place) < 0.25

    def single_sort(self, needed: float = 0.65) -> str | None:
        """Of values of one word, of which the `needed` share must be listed names."""
        if self._share(lambda name: len(name.keys[0]) > 2 or not name.keys[0].isascii()) < 0.7:
            return None  # codes
        given = self._share(lambda name: lexicon.is_given(name.keys[0]))
        family = self._share(lambda name: all(map(lexicon.is_family, name.keys)))
        if max(given, family - 0.1) < needed:
            return None
        if self._share(_is_place) >= 0.5 or self._share(_is_ordinary) > max(0.5, 1 - needed):
            return None
        return "first name" if given >= family else "last name"


def _is_place(name: Name) -> bool:
    return fold(" ".join(name.words)) in lexicon.places()


def _is_ordinary(name: Name) -> bool:
    return all(map(lexicon.is_ordinary, name.keys))


def _is_person(name: Name) -> bool:
    keys = name.keys
    if len(name.words) < 2 or keys[-1] in THINGS or keys[0] in THINGS or _is_place(name):
        return False
    if name.title or (len(keys) < len(name.words) and lexicon.is_family(keys[0])):
        return True
    unusual = [key for key in keys if not lexicon.is_ordinary(key)]
    given = [key for key in keys if lexicon.is_given(key)]
    if any(lexicon.is_family(key) and given not in ([], [key]) for key in keys):
        return bool(unusual)
    known = [key for key in keys if key in given or lexicon.is_family(key)]
    return len(unusual) == len(keys) and any(
        key in GIVEN_NAMES or key not in lexicon.places() for key in known
    )
