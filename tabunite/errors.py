"""The errors that users are meant to see."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class TabUniteError(ValueError):
    """A fault that the user can mend. Its message is one line that names the cause."""


class CheckFailedError(TabUniteError):
    """The result failed a check, so it was not kept. A command exits with 1."""


def unknown_name(what: str, name: object, known: Iterable[object]) -> TabUniteError:
    """The error for a name that is not among `known`, with the nearest names first."""
    names = [str(each) for each in known]
    shown = list(dict.fromkeys([*get_close_matches(str(name), names), *names]))
    listing = ", ".join(shown[:25]) + (", ..." if len(shown) > 25 else "")
    return TabUniteError(f"unknown {what} {name!r}; choose from: {listing}")


def check_name(what: str, name: str, known: Collection[str]) -> str:
    """The name, if it is among `known`."""
    if name not in known:
        raise unknown_name(what, name, known)
    return name
