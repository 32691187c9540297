"""Dates and times in Stata, SPSS and SAS, which store them as numbers and mark them by a display format."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

DAY = 86_400
Sort = Literal["date", "datetime", "time"]


@dataclass(frozen=True)
class Clock:
    pattern: str  # of the display formats that it stands behind
    usual_format: str
    sort: Sort
    seconds: float = 1  # in one unit
    per_year: int = 0  # for units that follow the calendar, in place of `seconds`
    epoch: str = "1960-01-01"

    def matches(self, display_format: str) -> bool:
        return re.fullmatch(self.pattern, display_format) is not None

    def read(self, numbers: np.ndarray) -> pa.Array | None:
        """None if they are past the years 1 to 9999."""
        missing, numbers = np.isnan(numbers), np.nan_to_num(numbers)
        seconds = self._period_starts(numbers) if self.per_year else numbers * self.seconds
        bounds = (np.array(["0001", "10000"], "M8[s]") - np.datetime64(self.epoch, "s")).astype(float)
        if ((seconds < bounds[0]) | (seconds >= bounds[1]))[~missing].any() and self.sort != "time":
            return None
        # So far from the epoch, a float holds no more than tenths of milliseconds.
        spans = (np.rint(seconds * 1e4).astype(np.int64) * 100).view("m8[us]")
        if self.sort != "date" and ((seconds >= 0) & (seconds < DAY)).all() and not missing.all():
            return pa.array(spans.view(np.int64), pa.time64("us"), mask=missing)
        if self.sort == "time":
            return pa.array(spans, mask=missing)
        moments = np.datetime64(self.epoch, "us") + spans
        is_dated = self.sort == "date" and not (seconds % DAY).any()
        return pa.array(moments.astype("M8[D]") if is_dated else moments, mask=missing)

    def _period_starts(self, numbers: np.ndarray) -> np.ndarray:
        years, parts = np.divmod(numbers.astype(np.int64), self.per_year)
        is_weekly = self.per_year > 12  # Stata's weeks start on 1 January, and the last is a long one
        months = np.datetime64(self.epoch, "M") + 12 * years + parts * (12 // self.per_year)
        days = months.astype("M8[D]") + 7 * parts * is_weekly
        return (days - np.datetime64(self.epoch, "D")).astype(float) * DAY

    def write(self, column: pd.Series) -> np.ndarray:
        """`column` holds moments, or else the spans since midnight or since anything."""
        if self.per_year:
            dates = column.dt
            weeks = np.minimum((dates.dayofyear - 1) // 7, 51)
            parts = weeks if self.per_year > 12 else (dates.month - 1) * self.per_year // 12
            return ((dates.year - int(self.epoch[:4])) * self.per_year + parts).to_numpy(float)
        values = column.dt.as_unit("us").to_numpy()
        spans = values - np.datetime64(self.epoch, "us") if column.dtype.kind == "M" else values
        return spans / np.timedelta64(round(self.seconds * 1e6), "us")


# In each program, the first clock of a sort is the one for a column that brings no format.
STATA = (
    Clock(r"%-?t?d.*", "%td", "date", DAY),
    Clock(r"%-?t[cC].*", "%tc", "datetime", 1e-3),
    Clock(r"%-?t[cC].*", "%tcHH:MM:SS", "time", 1e-3),
    *(
        Clock(f"%-?t{letter}.*", f"%t{letter}", "date", per_year=per_year)
        for letter, per_year in {"w": 52, "m": 12, "q": 4, "h": 2}.items()
    ),
)
SPSS = (
    Clock(r"(?:[AEJS]?DATE|MOYR|QYR|WKYR)[\d.]*", "SDATE10", "date", epoch="1582-10-14"),
    Clock(r"(?:DATETIME|YMDHMS)[\d.]*", "DATETIME20", "datetime", epoch="1582-10-14"),
    Clock(r"[DM]?TIME[\d.]*", "TIME8", "time"),
)
_ISO = "(?:IS|E|B)8601"
SAS = (
    Clock(
        rf"(?i)(?:DATE|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|{_ISO}DA"
        r"|(?:WEEK|WORD)DAT[EX]|NLDATE[A-Z]*|EURDF(?:DD|DE|MY|WDX|WKX))[\d.]*",
        "DATE9",
        "date",
        DAY,
    ),
    Clock(
        rf"(?i)(?:DATETIME|DATEAMPM|MDYAMPM|DTDATE|DTMONYY|NLDATM[A-Z]*|EURDFDT|{_ISO}D[TNZX])[\d.]*",
        "DATETIME20",
        "datetime",
    ),
    Clock(rf"(?i)(?:TIME|TIMEAMPM|TOD|HHMM|MMSS|NLTIME|{_ISO}T[MZ])[\d.]*", "TIME8", "time"),
)
