"""Names, places and ordinary words, from Faker's lists. Each is loaded when it is first asked for."""

import pkgutil
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from tabunite.personal.given_names import GIVEN_NAMES
from tabunite.personal.vocabulary import EVERYDAY, PARTICLES, THINGS, WORDLIKE_NAMES
from tabunite.personal.words import fold, script_of

COMMON_CHINESE_SURNAMES = 130  # the first of Faker's, which are in order of frequency
_PLACE_LISTS = (
    "cities city_names countries states provinces regions counties departments prefectures districts cantons"
    " municipalities"
)
# Faker has few Vietnamese names, and some of them under the wrong sex.
_VIETNAMESE = {
    "female": "Anh Chi Dung Giang Hà Hạnh Hằng Hoa Hương Lan Linh Mai Nga Ngọc Nhung Oanh Phương Thảo"
    " Thủy Trang Yến",
    "male": "Bình Cường Dũng Đức Hải Hiếu Hùng Huy Khoa Long Minh Nam Phong Phúc Quang Sơn Thắng Trung"
    " Tuấn Việt",
    "family": "Nguyễn Trần Lê Phạm Hoàng Huỳnh Phan Vũ Võ Đặng Bùi Đỗ Hồ Ngô Dương Lý Đinh Trịnh Đoàn Lâm",
}
# The commonest names of American counties, which Faker lacks. Nearly all are also people's.
_COUNTIES = (
    "washington jefferson franklin jackson lincoln madison clay montgomery marion monroe union wayne greene"
    " warren grant carroll polk douglas marshall crawford fayette hamilton calhoun lawrence morgan hancock"
    " benton shelby logan perry pike putnam clinton cumberland fulton mercer randolph cherokee butler"
)
_ORDINARY_ENDING = re.compile(r"\w{3}(?:[st]ions?|itis|osis|emia|ology|ments?|ness|ism|ical|ities|pathy)$")
_SURNAME_ENDING = re.compile(
    r"\w{2}(?:[оеє]ва?|ина|[сц]к(?:ии|ая|а)|енко|[чн]ук|ski|ska|cki|cka|wicz|czyk|ova|enko|escu|eanu|oglu|sson"
    r"|[ao]vic|evic|inen|shvili|dze|ουλο[συ]|ακησ|[ιη]δησ|ιδου|[оеє]вич|[оеєі]вна)$"
)


@dataclass(frozen=True)
class Names:
    """One locale's names, as they are written. Each field has a list for women and then one for men."""

    given: tuple[list[str], list[str]]
    family: tuple[list[str], list[str]]
    patronymic: tuple[list[str], list[str]]


def _provider(kind: str, locale: str) -> Any:
    return import_module(f"faker.providers.{kind}.{locale}").Provider


def _locales(kind: str) -> list[str]:
    return [each.name for each in pkgutil.iter_modules(import_module(f"faker.providers.{kind}").__path__)]


def _listed(provider: Any, *attributes: str) -> list[str]:
    """The first of these lists that a provider has. The base class has only John and Jane Doe."""
    for attribute in attributes:
        words = getattr(provider, attribute, ())
        if isinstance(words, list | tuple | dict) and len(words) > 2:
            return [each if isinstance(each, str) else max(each, key=_length) for each in words]
    return []


def _length(part: object) -> int:
    return len(part) if isinstance(part, str) else 0


def _entries(kind: str, attributes: str) -> Iterator[str]:
    for locale in _locales(kind):
        for attribute in attributes.split():
            yield from _listed(_provider(kind, locale), attribute)


def _fold_all(words: list[str]) -> frozenset[str]:
    return frozenset(fold.__wrapped__("\n".join(words)).split("\n"))


@cache
def names_in(locale: str) -> Names:
    if locale == "vi_VN":
        female, male, family = (words.split() for words in _VIETNAMESE.values())
        return Names((female, male), (family, family), (["Thị"], ["Văn"]))
    provider = _provider("person", locale)

    def by_sex(part: str, *others: str) -> tuple[list[str], list[str]]:
        return _listed(provider, f"{part}_female", *others), _listed(provider, f"{part}_male", *others)

    return Names(
        by_sex("first_names", "first_names"),
        by_sex("last_names", "last_names", "unisex_last_names"),
        by_sex("middle_names"),
    )


@cache
def known_in(locale: str) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """A locale's given names of women, those of men, and its family names, folded."""
    names = names_in(locale)
    family = [*names.family[0], *names.family[1], *_listed(_provider("person", locale), "male_last_names")]
    return _fold_all(names.given[0]), _fold_all(names.given[1]), _fold_all(family)


@cache
def locales() -> list[str]:
    return [each for each in _locales("person") if names_in(each).given[0] and names_in(each).family[0]]


def has_sexes(locale: str) -> bool:
    """Whether stand-ins can come from it. Faker's `en` is a store of rare names, not a place."""
    return locale != "en" and names_in(locale).given[0] != names_in(locale).given[1]


def script_in(locale: str) -> str:
    return script_of(names_in(locale).given[0][0])


@cache
def romanized_japanese() -> dict[str, str]:
    """Characters alone do not say how a Japanese name is read."""
    provider = _provider("person", "ja_JP")
    return {name[0]: name[2] for name in (*provider.first_name_pairs, *provider.last_name_pairs)}


@cache
def given_names() -> frozenset[str]:
    romanized = _fold_all([*_entries("person", "first_romanized_names")])
    return GIVEN_NAMES.union(romanized, *(names for each in locales() for names in known_in(each)[:2]))


@cache
def family_names() -> frozenset[str]:
    romanized = _fold_all([*_entries("person", "last_romanized_names")])
    return romanized.union(*(known_in(each)[2] for each in locales())) - PARTICLES


@cache
def places() -> frozenset[str]:
    return _fold_all([*{*_entries("address", _PLACE_LISTS)}, *_COUNTIES.split()])


@cache
def _ordinary_words() -> frozenset[str]:
    """Everyday words and those of job titles, but for the ones that are better known as given names."""
    english = _provider("lorem", "en_US").parts_of_speech.values()
    words = [*_entries("lorem", "word_list"), *(word for part in english for word in part)]
    words += [word.strip(",()") for word in {*" ".join(_entries("job", "jobs")).replace("/", " ").split()}]
    return (_fold_all(words) - GIVEN_NAMES) | EVERYDAY | THINGS


def is_ordinary(word: str) -> bool:
    return word in _ordinary_words() or bool(_ORDINARY_ENDING.search(word))


def is_widespread(word: str) -> bool:
    """Whether it is a given name in several countries, and hardly anything else."""
    if word in WORDLIKE_NAMES or not is_given(word):
        return False
    lists = sum(word in known_in(each)[0] or word in known_in(each)[1] for each in locales())
    return word in GIVEN_NAMES or (lists >= 4 and word not in places() and not is_ordinary(word))


def is_given(word: str) -> bool:
    return word in given_names() or ("-" in word and set(word.split("-")) <= given_names())


def is_family(word: str) -> bool:
    return (
        word in family_names()
        or (word.startswith("ال") and word.endswith("ي") and not is_ordinary(word))  # "of the tribe of"
        or ("-" in word and set(word.split("-")) <= family_names())
        or bool(_SURNAME_ENDING.search(word) and not is_ordinary(word))
    )
