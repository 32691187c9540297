"""The words that headers, titles, notes and totals are made of. Each is evidence, and none is proof."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import pandas as pd

from tabunite.columns.personal import header_words, holds_personal

_FIELDS = """
account address age agent amount answer approver area assignee author average balance birth birthday brand
category city class client code color colour column comment comments company condition contact cost count
country county course currency customer date day department dept depth description destination detail
details diagnosis district dob dose drug duration email employee employer end field first firstname
frequency from full gender grade group header height hour hours hr humidity id income index item job key
kind label language last lastname length level limit location login mail manager mean medication member
message method model month name names nationality no note notes nr number occupation option order origin
outcome owner participant patient percent period person phone place player position postcode pressure price
product purpose qty quantity question rank rate rating reason region respondent response result role salary
sample school score section segment series sex size source speed start state status street student subject
supplier surname tag tags target teacher team temp temperature text time timestamp title to topic total town
treatment type unit units url user username value variable vendor ward weight width wind word year zip
abteilung adresse alter anzahl beruf betrag bezeichnung datum diagnose einheit geschlecht jahr kunde land
mitarbeiter nachname nummer ort plz preis stadt telefon vorname wert
annee diagnostic montant nom pays prenom prix sexe telephone unite ville
apellido apellidos cidade ciudad correo diagnostico edad estado fecha idade nombre nome pais sexo telefono
citta cognome data eta indirizzo naam plaats woonplaats imie nazwisko miasto namn navn ad soyad
адрес возраст город дата диагноз должность имя название отдел пол почта сумма телефон фамилия фио
姓名 名字 名称 性别 年龄 地址 电话 邮箱 城市 部门 诊断 日期 金额 编号 单位 氏名 名前 住所 性別 年齢 部署 診断
员工 患者 客户 用户 状态 状况 类型 类别 备注 职位 职业 地区 省份 结果 担当 社員 顧客 状態 種類 備考 職業 地域
직원 환자 고객 상태 진단 지역 موظف الموظف حالة الحالة اسم
이름 성명 주소 성별 나이 부서 الاسم المدينة العنوان שם עיר नाम
"""
FIELD_WORDS = frozenset(header_words(_FIELDS).split())
_FILLERS = frozenset(("of", "the", "e", "by", "at", "in", "per", "de", "s"))

_DOCUMENT = (
    r"report|export|extract|statement|list|listing|summary|records?|results|history|overview|log|data|file"
    r"|table|invoice|prepared|exported|generated|printed|created|compiled|downloaded|updated|issued|requested"
    r"|\w*bericht|\w*liste|\w*auszug|erstellt|rapport|relevé|informe|relatório|отч[её]т|выписка|список"
)
_ABOUT = "for|of|by|from|on|to|für|von|vom|pour|par|de|para|por|для|по|от|за"
TITLE = re.compile(
    rf"(?i:\b(?:{_DOCUMENT})\b.*\b(?:{_ABOUT})):? [^\sa-z]|^(?i:(?:{_DOCUMENT}) (?:{_ABOUT})):?$"
    rf"|^[^:\d?]{{2,30}}(?::$|\uff1a)|^#\s"
    rf"|^(?i:(?:\w+ )?(?:{_DOCUMENT}|patient|client|customer))(?::| [-\u2013]) \S"
)
NOTE = re.compile(
    r"(?i)(?:sources?|notes?|footnotes?|n\.?b\.?|key|legend|quelle|anmerkung\w*|hinweis|fuente|fonte|nota"
    r"|источник|примечание|注|来源|资料来源|出典)\s*\d*\s*(?:[:\uff1a]|$)|\*+\s*\w|[†‡©]"
    r"|[(\[]\w[)\]] \w|\d\) \w|\(?\d+ (?:rows?|records?)\b|```|end of \w+"
)
_TOTAL = (
    r"(?:grand |sub[- ]?|sous[- ])?total(?:s|e|es)?|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt"
    "|(?:sub)?totaal|summa|razem|toplam|итого|всего|合计|总计|小计|合計|総計|小計|합계|소계"
)
# For Arrow, whose `\b` knows ASCII only.
TOTAL = rf"(?i)^\s*(?:{_TOTAL}):?\s*$"
NAMED_TOTAL = rf"(?i)^\s*(?:{_TOTAL})[\s:(]|[\s-](?:{_TOTAL}|ergebnis):?\s*$|^\s*(?:all|overall)\s*$"
STATISTIC = r"(?i)^\s*(?:average|mean|median|minimum|maximum|durchschnitt|mittelwert):?\s*$"
SHORT_STATISTIC = r"(?i)^\s*(?:count|min|max|sd|n):?\s*$"  # which are names and labels too
OF_SOMEBODY = re.compile(rf"\b(?:{_ABOUT}) [^\Wa-z\d]\w+ [^\Wa-z\d]\w|[A-Z]\w+ [A-Z]\w+['\u2019]s ")
UNIT_ROW = re.compile(r"(?i)(?:units?|notes?|einheit|unité|unidad|单位)\b|[(\[].*[)\]]$")
_LIKELY_SERIALS = range(7_306, 73_051)  # from 1920
_DATE_HEADER = re.compile(
    r"(?:\bdate|datum|\bdob|^day|birthday|timestamp|ed at|ed on|日期|日付)$"
    r"|^(?:date|fecha|дата)\b"
)
# What a survey's export puts under a question that has one answer.
ANSWER = re.compile(r"(?i)(?:open-ended )?response|unnamed: \d+_level_\d+")


def _is_field_word(word: str) -> bool:
    if "\u4e00" <= word[0] <= "\u9fff":  # words are written without spaces
        return word[:2] in FIELD_WORDS or word[-2:] in FIELD_WORDS
    return word in FIELD_WORDS or (len(word) > 4 and word.removesuffix("s") in FIELD_WORDS)


def field_share(text: str) -> float:
    """The share of a text's words that are common in headers."""
    words = [word for word in header_words(text).split() if word not in _FILLERS]
    return sum(map(_is_field_word, words)) / len(words) if words and "@" not in text else 0.0


def is_shaped_like_a_name(text: str) -> bool:
    words = text.split()
    are_capitalised = all(word[0].isupper() and not re.search(r"\d", word) for word in words)
    return 2 <= len(words) <= 4 and are_capitalised and not field_share(text)


def may_name_somebody(cells: Sequence[str]) -> bool:
    """Wider than `holds_personal`, for a title is better left out than kept."""
    pairs = (" ".join(pair) for cell in cells for pair in pairwise(cell.split()))
    return any(map(is_shaped_like_a_name, pairs)) or bool(
        holds_personal(pd.Series(cells, dtype=object)).any()
    )


def are_date_serials(names: Iterable[str], numbers: Iterable[float]) -> bool:
    """Whether a column's name says that it holds dates, and its numbers can all be a spreadsheet's days."""
    is_named = any(_DATE_HEADER.search(header_words(name)) for name in names)
    return is_named and all(int(number) in _LIKELY_SERIALS for number in numbers)
