"""What Census Synthetic makes of each column of the 1990 US Census (appendix C.1 of the TabUnite paper)."""

_NONE = (0, 0)
_WAGES = [(1, 14_999), (15_000, 29_999), (30_000, 59_999)]
_HOURS = [_NONE, (1, 29), (30, 39), (40, 40), (41, 49), (50, 99)]

# The range that each code stands for. Open brackets end at the census's own top codes.
BRACKETS = {
    "dIncome1": [_NONE, *_WAGES, (60_000, 140_000)],
    "dRearning": [_NONE, (-10_000, -1), *_WAGES, (60_000, 284_000)],
    "dAge": [_NONE, (1, 12), (13, 19), (20, 29), (30, 39), (40, 49), (50, 64), (65, 90)],
    "dHour89": _HOURS,
    "dHours": _HOURS,
    "dTravtime": [_NONE, (1, 9), (10, 14), (15, 19), (20, 29), (30, 59), (60, 99)],
}
CODES_AS_NUMBERS = ("iEnglish", "iYearsch", "iYearwrk")
FREQUENCY_ENCODED = (
    *("dAncstry1", "dAncstry2", "iCitizen", "iMarital", "dHispanic", "iClass"),
    *("dPOB", "dOccup", "dIndustry", "iMobility", "iRelat1", "iSex"),
)
UNTOUCHED = (
    *("iAvail", "dDepart", "iDisabl1", "iDisabl2", "iFeb55", "iFertil", "iImmigr", "iKorean", "iLang1"),
    *("iLooking", "iMay75880", "iMeans", "iMilitary", "iMobillim", "iOthrserv", "iPerscare", "dPoverty"),
    *("dPwgt1", "iRagechld", "iRelat2", "iRemplpar", "iRiders", "iRlabor", "iRownchld", "dRpincome"),
    *("iRPOB", "iRrelchld", "iRspouse", "iRvetserv", "iSchool", "iSept80", "iSubfam1", "iSubfam2"),
    *("iTmpabsnt", "iVietnam", "dWeek89", "iWork89", "iWorklwk", "iWWII", "dYrsserv"),
)
COMPOSITES = {
    "work_hours": ("dHours", "dHour89"),
    "education_by_age": ("dAge", "iYearsch"),
    "language_by_birthplace": ("iEnglish", "dPOB"),
    "citizenship_by_origin": ("iCitizen", "dHispanic"),
    "commuting": ("dTravtime", "iYearwrk"),
    "family_structure": ("iMarital", "iRelat1"),
    "employment": ("dIndustry", "dOccup"),
    "earnings_by_sex": ("iSex", "dRearning"),
    "migration": ("iMobility", "iCitizen"),
    "heritage": ("dAncstry1", "dAncstry2"),
    "career_dedication": ("dHours", "dHour89", "dTravtime"),
    "career_progression": ("dAge", "iYearsch", "iYearwrk"),
    "cultural_integration": ("iEnglish", "dPOB", "iCitizen"),
    "household_dynamics": ("iMarital", "iRelat1", "iMobility"),
    "job_characteristics": ("dIndustry", "dOccup", "dRearning"),
    "income_trends": ("iSex", "dRearning", "dAge"),
    "heritage_and_immigration": ("dAncstry1", "dAncstry2", "iCitizen"),
    "demographic_patterns": ("dHispanic", "iRelat1", "dAge"),
    "job_stability": ("dTravtime", "iYearwrk", "dOccup"),
    "education_and_earnings": ("iYearsch", "iYearwrk", "dRearning"),
}

SOURCE_COLUMNS = (*BRACKETS, *CODES_AS_NUMBERS, *FREQUENCY_ENCODED, *UNTOUCHED)
KINDS = dict.fromkeys((*BRACKETS, *CODES_AS_NUMBERS, *FREQUENCY_ENCODED, *COMPOSITES), "number")
KINDS |= dict.fromkeys(UNTOUCHED, "category")
