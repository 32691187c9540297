"""Checks and defaults, in a small part of SQL that the databases share and that can run nothing.

It has quoted columns, literals, comparisons, arithmetic and a few pure functions, with a space after each.
"""

import re
from collections.abc import Collection

_TEXT, _NAME = r"'(?:[^']|'')*'", r'"(?:[^"]|"")*"'
_SQLITE_NAME = r"`(?:[^`]|``)*`|\[[^\]]*\]"
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_NUMBER = r"\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|\.\d+"
_TYPE = r"[\w\0.]+(?: (?:varying|precision|with(?:out)? time zone))?(?:\([\d, ]+\))?(?:\[\])*"
_WORDS = {"AND", "OR", "NOT", "IN", "IS", "NULL", "BETWEEN", "LIKE", "TRUE", "FALSE"}
_WORDS |= {"CASE", "WHEN", "THEN", "ELSE", "END", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP"}
_SIGNS = {"(", ")", ",", "=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%"}
_FUNCTIONS = {"length", "lower", "upper", "trim", "abs", "coalesce", "gen_random_uuid"}
# How PostgreSQL and DuckDB give an expression back, and how it was typed. Casts are left out.
_RESPELLINGS = (
    (rf"::{_TYPE}", ""),
    (rf"\bCAST\(([\w\0.-]+) AS {_TYPE}\)", r"\1"),
    (r"= ANY \((\()?ARRAY\[([^\]]*)\](?(1)\))\)", r"IN (\2)"),
    (r"<> ALL \((\()?ARRAY\[([^\]]*)\](?(1)\))\)", r"NOT IN (\2)"),
    (r"!~~", " NOT LIKE "),
    (r"~~", " LIKE "),
    (r"!=", "<>"),
    (r"==", "="),
    (r"\b(?:char|character)_length\(", "length("),
    (r"\bbtrim\(|\btrim\(BOTH FROM ", "trim("),
    (r"\bnow\(\)", "CURRENT_TIMESTAMP"),
)


def _masked(sql: str, dialect: str) -> tuple[str, list[str]]:
    """Without comments, and with a numbered mark in place of all that is quoted."""
    quoted: list[str] = []

    def mark(match: re.Match[str]) -> str:
        quoted.append(match[0])
        return " " if match[0][0] in "-/" else f"\0{len(quoted) - 1}\0"

    forms = [_TEXT, _NAME, _COMMENT, *[_SQLITE_NAME] * (dialect == "sqlite")]
    return re.sub("|".join(forms), mark, sql.replace("\0", "?"), flags=re.DOTALL), quoted


def _unquoted(token: str) -> str:
    return token[1:-1].replace(token[-1] * 2, token[-1])


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


def portable(sql: str, columns: Collection[str] = (), dialect: str = "") -> str | None:
    """The expression in the shared part of SQL, or None if it needs more than that."""
    text, quoted = _masked(sql, dialect)
    for spelled, typed in _RESPELLINGS:
        text = re.sub(spelled, typed, text, flags=re.IGNORECASE)
    found = re.findall(rf"\0\d+\0|{_NUMBER}|\w+|<>|<=|>=|\S", text)
    by_case = {name.lower(): name for name in columns} | {name: name for name in columns}
    tokens, depth = [], 0
    for token, following in zip(found, [*found[1:], ""], strict=False):
        token = quoted[int(token[1:-1])] if token[0] == "\0" else token
        word = _unquoted(token) if len(token) > 1 and token[0] in '"`[' else token
        depth += (token == "(") - (token == ")")
        if depth < 0:
            return None
        if token in _SIGNS or token.upper() in _WORDS or re.fullmatch(_NUMBER, token):
            tokens.append(token.upper())
        elif re.fullmatch(_TEXT, token) and "\\" not in token:
            tokens.append(token)
        elif following == "(" and word.lower() in _FUNCTIONS:
            tokens.append(word.lower())
        elif following != "(" and (name := by_case.get(word, by_case.get(word.lower()))) is not None:
            tokens.append(_quoted(name, '"'))
        else:
            return None
    return " ".join(tokens) if tokens and not depth else None


def _tokens(expression: str) -> list[str]:
    return re.findall(rf"{_TEXT}|{_NAME}|\S+", expression)


def columns_in(expression: str) -> list[str]:
    return list(dict.fromkeys(_unquoted(token) for token in _tokens(expression) if token[0] == '"'))


def texts_in(expression: str) -> list[str]:
    return [_unquoted(token) for token in _tokens(expression) if token[0] == "'"]


def quotes_only(expression: str, texts: Collection[str]) -> bool:
    """Whether each literal is among `texts`, or is too plain to be anyone's: `''`, `'%@%'`, 120 or 99999."""
    numbers = [token for token in _tokens(expression) if re.fullmatch(_NUMBER, token)]
    return all(
        each in texts or _is_round(each) or re.fullmatch(r"[\W_]*|[tf]|\d{3}0-01-01( 00:00:00)?", each)
        for each in (*texts_in(expression), *numbers)
    )


def _is_round(text: str) -> bool:
    if not re.fullmatch(_NUMBER, text := text.removeprefix("-")):
        return False
    digits = text.upper().partition("E")[0].replace(".", "").strip("0")
    return len(digits) <= 2 or set(digits) == {"9"} or (float(text) <= 2100 and float(text).is_integer())


def listed_labels(check: str) -> tuple[str, tuple[str, ...]] | None:
    """The column and its labels, if the check is `column IN ('a', 'b')`."""
    tokens = [token for token in _tokens(check) if token not in ("(", ")", ",")]
    if tokens[1:4] == ["IS", "NULL", "OR"] and tokens[:1] == tokens[4:5]:
        tokens = tokens[4:]
    if len(tokens) > 2 and tokens[0][0] == '"' and tokens[1] == "IN" and all(x[0] == "'" for x in tokens[2:]):
        return _unquoted(tokens[0]), tuple(dict.fromkeys(map(_unquoted, tokens[2:])))
    return None


def checks_in(definition: str) -> list[str]:
    """The checks of a CREATE TABLE statement, which is the only place where SQLite keeps them."""
    text, quoted = _masked(definition, "sqlite")
    checks = []
    for start in re.finditer(r"(?i)\bCHECK\s*\(", text):
        depth, end = 1, start.end()
        while depth and end < len(text):
            depth, end = depth + (text[end] == "(") - (text[end] == ")"), end + 1
        checks.append(re.sub(r"\0(\d+)\0", lambda mark: quoted[int(mark[1])], text[start.end() : end - 1]))
    return checks
