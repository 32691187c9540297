"""Chinese, Japanese and Korean names, which have neither capitals nor spaces to go by."""

import re
from functools import cache
from itertools import product

from tabunite.personal.lexicon import COMMON_CHINESE_SURNAMES, names_in
from tabunite.personal.words import HAN, HANGUL, KANA

# Most Japanese surnames are two of these characters of the landscape.
_JAPANESE_SURNAME = (
    "(?:[田山中小大高松佐伊加斎斉渡吉井木清森池橋石前藤後岡長村近坂遠青福太西三原竹金和上柴酒工横宮内安谷丸今河武杉増平"
    "久千岩桜野菊新菅古島水市北川浜黒永鈴阿秋荒飯植遠奥片神熊栗児坂篠関土堀矢][々谷久]?"
    "[田藤野川木井村本原島谷沢澤橋崎口山林辺部上下中岡内尾西瀬保浦田水池塚石松宮久子葉])"
)
_THING_ENDING = re.compile(
    "(?:[省市县縣区區県府都町村駅镇鎮乡路街部科课課局店厂馆院校社司会行病症炎癌师師员員机器品类费費茶酒肉菜色]|[시군읍과팀점사부청])$"
)
_CUE = (
    "(?:给|給|收款人|付款人|联系人|聯絡人|经办人|负责人|推荐人|工资|工資|給与|급여|转账|轉帳|汇款|医生"
    "|担当者?|振込|送金|이체|송금|입금|담당자?)"
)
_HONORIFIC = "先生|女士|小姐|医生|醫師|老师|様|さん|氏|殿|님|씨"


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    def family(locale: str, most: int | None = None) -> str:
        return "|".join(sorted(names_in(locale).family[0][:most], key=len, reverse=True))

    common = [family(locale, COMMON_CHINESE_SURNAMES) for locale in ("zh_CN", "zh_TW")]
    chinese = "|".join(["欧阳", "司马", "诸葛", "上官", *common])
    gap, japanese = r"[,\s]{0,2}", f"(?:{HAN}|{KANA})"
    return {
        "ja_JP": re.compile(
            rf"(?:{family('ja_JP')}|{_JAPANESE_SURNAME}){gap}{japanese}{{1,4}}|{HAN}{{2,3}}\s{japanese}{{1,3}}"
            rf"|{KANA}{{2,5}}\s{KANA}{{2,4}}"
        ),
        "zh_CN": re.compile(rf"(?:{chinese}){gap}{HAN}{{1,2}}"),
        "ko_KR": re.compile(rf"(?:{family('ko_KR')}){gap}{HANGUL}{{2}}"),
    }


def locale_of(text: str) -> str | None:
    """The language in which the text could be a full name."""
    bare = re.sub(rf"\s?(?:{_HONORIFIC})$", "", text)
    if _THING_ENDING.search(bare):
        return None
    return next((locale for locale, pattern in _patterns().items() if pattern.fullmatch(bare)), None)


def find_names(text: str, is_suspect: bool) -> list[tuple[int, int]]:
    """Many words could be names, so one counts only beside a word of paying or handling, or an honorific."""
    cues = [match.end() for match in re.finditer(rf"{_CUE}[\s:\uff1a-]*", text)]
    starts = [match.start() for match in re.finditer(rf"(?:{HAN}|{HANGUL})+", text)]
    spans = []
    for start, pattern in product({*cues, *starts}, _patterns().values()):
        match = pattern.match(text, start)
        if not (match and not _THING_ENDING.search(match[0])):
            continue
        is_cued = cues and not text[match.end() :][:1].isalpha() and not re.search(_CUE, match[0])
        if is_suspect or is_cued or re.match(rf".{{1,7}}?(?:{_HONORIFIC})", text[start:]):
            spans.append(match.span())
    return spans
