"""Finding the rules that a table obeys. Each needs evidence that independent columns could not give."""

from tabunite.rules.book import RuleBook
from tabunite.rules.combinations import find_combinations
from tabunite.rules.evidence import Evidence
from tabunite.rules.formula import find_formulas
from tabunite.rules.lookup import find_lookups
from tabunite.rules.order import find_orders

# A column follows from one rule at most, so the families that say the most about it come first.
_SEARCHES = (find_formulas, find_lookups, find_orders, find_combinations)


def find_rules(evidence: Evidence, book: RuleBook) -> None:
    for search in _SEARCHES if len(evidence.names) > 1 else ():
        search(evidence, book)
