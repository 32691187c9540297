"""Finding the rules that a table obeys. Each needs evidence that independent columns could not give."""

from tabunite.columns.datetimes import DatetimeColumn
from tabunite.rules.ages import find_ages
from tabunite.rules.arithmetic import Arithmetic, add_best_way
from tabunite.rules.book import RuleBook
from tabunite.rules.evidence import Evidence
from tabunite.rules.exclusions import find_exclusions
from tabunite.rules.lookup import find_lookups
from tabunite.rules.mixed import find_mixed
from tabunite.rules.order import find_orders
from tabunite.rules.permutation import Permutation, find_permutations
from tabunite.rules.products import find_products
from tabunite.rules.ranges import find_ranges
from tabunite.rules.sums import find_sums
from tabunite.rules.ties import find_ties
from tabunite.rules.together import find_together
from tabunite.rules.views import Screen, views_of


def find_rules(evidence: Evidence, book: RuleBook) -> None:
    """A column follows from one rule at most, so the families that say the most about it come first."""
    if len(evidence.names) > 1:
        for search in (find_permutations, _find_arithmetic, find_lookups, find_orders):
            search(evidence, book)
    find_together(evidence, book)
    views = views_of(evidence, book)
    screen = Screen.of(views, evidence)
    find_exclusions(views, screen, evidence, book)
    find_ranges(views, screen, evidence, book)
    find_ties(evidence, book)


def _find_arithmetic(evidence: Evidence, book: RuleBook) -> None:
    searches = (find_ages, find_products, find_sums, find_mixed)
    relations = [ways for search in searches for ways in search(evidence) if ways]

    def place(ways: list[Arithmetic]) -> tuple[bool, int, bool]:
        """Exact and short ones first, since a long one may restate two; then `end = start + nights`."""
        results = [evidence.columns[way.names[-1]] for way in ways if not way.slack]
        gives_a_date = any(isinstance(each, DatetimeColumn) for each in results)
        return not results, len(ways[0].names), not gives_a_date

    for ways in sorted(relations, key=place):
        if not book.covers(ways[0].names, (Arithmetic, Permutation)):
            add_best_way(ways, evidence, book)
