"""What the names of tables and columns say about keys, in any usual convention."""

import re
from collections.abc import Iterable
from enum import IntEnum

from tabunite.columns import subjects
from tabunite.columns.personal import header_words
from tabunite.personal import headers

Words = tuple[str, ...]

_ID_WORDS = "id|key|no|nr|nbr|num|number|nummer|code|cd|cod|codigo|ref|fk|pk|sk|uuid|guid|uid|编号|код|ид"
_OF_ANY_TABLE = "row|rowid|record|rec|object|objectid|index|unnamed|unique|internal|serial"  # as in row_id
_QUALIFIER = r"\w|from|to|old|new|api|one|two|source|target|origin|dest|home|away|billing|shipping"
_GLUED = re.compile(r"(?:id(?=[a-z]{5}))?(\w{2,}?)(?:id|key|no|nr|num|number|nummer|code|编号)?")
_END_IN_ID = (
    r"(?:pa|val|bra|hybr|liqu|flu|ac|sol|rap|hum|gr|cov|andro|vo|lip|ro|^b|^k|^a)id$|(?:tur|mon|hoc)key$"
)
_PADDING = {
    "tbl",
    "tb",
    "t",
    "dim",
    "fact",
    "fct",
    "stg",
    "raw",
    "dbo",
    "lu",
    "lkp",
    "ref",
    "lookup",
    "master",
}
_PADDING |= {"table", "data", "dataset", "list", "info", "d", "f", "export", "main", "public"}
_IRREGULAR = {
    "people": "person",
    "children": "child",
    "diagnoses": "diagnosis",
    "men": "man",
    "women": "woman",
}

EMPLOYEES = r"\b(?:employee|emp|staff|worker|personnel|mitarbeiter|empleado)$"
_ANYONE = r"\b(?:user|person|member|contact|profile|account)$"
_CLIENTS = r"\b(?:customer|client)$"
_ACTOR = r"\b(?:creator|follower|followee|following|friend|referrer|rater|winner|loser|editor|mentor)$"
_SUPERIOR = r"\b(?:manager|mgr|supervisor|boss|reports? ?to|mentor|head|chef|vorgesetzter?)$"
_RELATIVE = r"\b(?:referrer|referred by|invited by|sponsor|spouse|partner|mother|father|guardian)$"
_EARLIER_ROW = (
    r"^(?:parent|previous|prev|predecessor|original|(?:in )?reply to|replaces|replaced by|duplicate of)$"
)
_SYNONYMS = ({"item", "product", "article", "sku"}, {"store", "shop", "branch"}, {"movie", "film"})
_PARTS_PLAYED = {  # by things
    r"\b(?:home|away|winner|loser|opponent)$": r"\b(?:team|club)$",
    r"\b(?:origin|dest|destination|source|target|from|to)$": r"\b(?:airport|station|location|city|node)$",
    r"^ship via$": r"\b(?:shipper|carrier)$",
}


class Likeness(IntEnum):
    """How plainly a column's name points at a table."""

    none = 0
    role = 1  # manager_id, for employees
    partial = 2  # billing_customer_id or cust_no, for customers
    same_column = 3  # the name that the key has there
    table = 4  # customer_id, for customers


def words_of(name: str) -> Words:
    return tuple(header_words(re.sub(r"(?<=[^\W_])ID\b", " id", name)).split())


def singular(word: str) -> str:
    if word in _IRREGULAR or len(word) < 4:
        return _IRREGULAR.get(word, word)
    return re.sub(r"(?<=ss|ch|sh|us)es$|(?<=x)es$|(?<![siu])s$", "", re.sub(r"(?<!mov)ies$", "y", word))


def nouns(words: Words) -> Words:
    """Without the words that only say `id`, and in the singular."""
    found = tuple(singular(word) for word in words if not re.fullmatch(_ID_WORDS, word))
    return () if re.fullmatch(_OF_ANY_TABLE, "".join(found)) else found


def is_id_like(words: Words) -> bool:
    if not words:
        return False
    if re.fullmatch(_ID_WORDS, words[-1]) or words[0] in ("id", "fk", "pk", "cod", "codigo", "код"):
        return True
    is_glued = re.search(
        r"\w{2}(?:id|key|nr|nummer|code|编号)$|\w{3}(?:no|num|number)$|^id[a-z]{5}", words[-1]
    )
    return bool(is_glued) and not re.search(_END_IN_ID, words[-1])


def column_words(names: Iterable[str]) -> dict[str, Words]:
    """Without a short prefix that all of a table's columns have, as `o_` in `o_custkey`."""
    split = {name: words_of(name) for name in names}
    first = _shared_end(split, 0)
    return (
        {name: words[1:] for name, words in split.items()} if 0 < len(first) < 3 and first != "id" else split
    )


def table_nouns(names: Iterable[str]) -> dict[str, Words]:
    """What each table is of: `customer`, for `dim_customers` or `app_customers` beside `app_orders`."""
    split = {name: words_of(name) for name in names}
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while _shared_end(split, end):
            split = {name: words[rest] for name, words in split.items()}
    return {
        name: tuple(singular(word) for word in words if word not in _PADDING) or words
        for name, words in split.items()
    }


def _shared_end(split: dict[str, Words], end: int) -> str:
    ends = {words[end] if len(words) > 1 else "" for words in split.values()}
    return ends.pop() if len(ends) == 1 < len(split) else ""


def _spellings(words: Words) -> set[str]:
    """`customerid` and `idcustomer` are `customer` too."""
    glued = "".join(words)
    bare = _GLUED.fullmatch(glued)
    return {glued, singular(bare[1]) if bare else glued} - {""}


def are_same(ours: Words, theirs: Words) -> bool:
    """Beside English plurals, those that add a letter or two, as `kunden` and `proveedores`."""
    pairs = (sorted((a, b), key=len) for a in _spellings(ours) for b in _spellings(theirs))
    return any(
        short == long
        or (len(short) > 3 and long.startswith(short) and long[len(short) :] in ("e", "n", "en"))
        for short, long in pairs
    )


def _is_part(ours: Words, theirs: Words) -> bool:
    """Whether one name ends in the other or is short for it, as `dept` is for `department`."""
    if len(ours) > 1 and re.fullmatch(_QUALIFIER, ours[-1]) and are_same(ours[:-1], theirs):
        return True
    if any(are_same(ours[at:], theirs) for at in range(1, len(ours))):
        return True
    if any(are_same(ours, theirs[at:]) for at in range(1, len(theirs))):
        return True
    for short, long in ((a, b) for a in _spellings(ours) | _spellings(ours[-1:]) for b in _spellings(theirs)):
        is_contraction = 2 <= len(short) <= 4 and not re.search("[aeiou]", short[2:])
        if is_contraction and len(long) > len(short) + 2 and re.match(".*".join(map(re.escape, short)), long):
            return True
        if (len(short) > 2 and long.startswith(short)) or (len(long) > 3 and short.endswith(long)):
            return True
    return False


def likeness(column: Words, table: Words, key: Words, is_own_table: bool) -> Likeness:
    """How plainly `column` names `table`, or the `key` by which that table's rows are known."""
    ours, theirs = nouns(column), nouns(key)
    if not ours:
        return Likeness.none
    if are_same(ours, table):
        return Likeness.table
    if theirs and "".join(column) == "".join(key):
        return Likeness.same_column
    if _is_part(ours, table) or (theirs and (are_same(ours, theirs) or _is_part(ours, theirs))):
        return Likeness.partial
    about = [" ".join(each) for each in (table, theirs)]
    plays_role = any(_may_play(" ".join(ours), each, is_own_table) for each in about)
    return Likeness.role if plays_role else Likeness.none


def _may_play(role: str, table: str, is_own_table: bool) -> bool:
    if any({role.split()[-1], table} <= group for group in _SYNONYMS):
        return True
    if any(re.search(part, role) and re.search(things, table) for part, things in _PARTS_PLAYED.items()):
        return True
    is_anyone = re.search(_ANYONE, table)
    if is_own_table and (
        re.search(_EARLIER_ROW, role)
        or (re.search(_SUPERIOR, role) and (is_anyone or is_staff(table)))
        or (re.search(_RELATIVE, role) and is_of_people(table))
    ):
        return True
    if re.search(f"{subjects.STAFF}|{_SUPERIOR}|{EMPLOYEES}", role):
        return bool(is_anyone or re.search(EMPLOYEES, table))
    is_somebody = headers.is_role(role) or re.search(_ACTOR, role)
    return bool(is_somebody and (is_anyone or re.search(_CLIENTS, table)))


def is_of_people(table: str) -> bool:
    """Whether a table with these nouns lists people, or their accounts or households."""
    last = table.split()[-1] if table else ""
    return bool(
        headers.is_role(last)
        or headers.is_role(re.sub("e?n$|e$", "", last))
        or re.search(f"{subjects.SUBJECT}|{subjects.STAFF}|{EMPLOYEES}|{_ANYONE}", last)
    )


def is_staff(table: str) -> bool:
    return bool(re.search(f"{subjects.STAFF}|{EMPLOYEES}", table))
