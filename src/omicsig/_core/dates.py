"""Times as users give them: numbers, dates, or either as text."""

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype, is_timedelta64_dtype

from omicsig._core.text import listed

_DAY = pd.Timedelta(days=1)
_TWO_WAY = r"^(\d{1,2})[./ -]+(\d{1,2})[./ -]+\d{2,4}(?!\d)"


def parse_times(column: pd.Series) -> pd.Series:
    """Give a column as floats or as dates. Spans become days; a date that reads two ways is refused."""
    if is_timedelta64_dtype(column):
        return column / _DAY
    if is_datetime64_any_dtype(column):
        return column.dt.tz_convert(None) if column.dt.tz else column
    if is_numeric_dtype(column):
        return column.astype(float)
    text = column.astype("string").str.strip().replace("", pd.NA)
    numbers = pd.to_numeric(text, errors="coerce")
    if numbers.count() == text.count():
        return numbers.astype(float)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if len(other := text[dates.isna() & numbers.isna()].dropna()):
        day_first = _day_comes_first(other)
        year_first = other.str.match(r"\d{4}")
        for spelt, by_day in ((other[year_first], False), (other[~year_first], day_first)):
            read = pd.to_datetime(spelt, format="mixed", dayfirst=by_day, errors="coerce", utc=True)
            dates = dates.fillna(read)
    if len(unread := text[dates.isna() | numbers.notna()].dropna()):
        msg = (
            f"Column {column.name!r} holds neither only numbers nor only dates: {listed(unread)} "
            f"(samples {listed(unread.index)}). Write dates as 2021-03-25, and leave unknown ones empty."
        )
        raise ValueError(msg)
    return dates.dt.tz_convert(None)


def _day_comes_first(text: pd.Series) -> bool:
    first, second = text.str.extract(_TWO_WAY).dropna().astype(int).to_numpy().reshape(-1, 2).T
    day_first, month_first = bool((first > 12).any()), bool((second > 12).any())
    if day_first == month_first and (first != second).any():
        cause = "mixes day/month and month/day dates" if day_first else "could be day/month or month/day"
        msg = (
            f"Column {text.name!r} {cause}: {listed(text, 3)}. "
            "Write dates as 2021-03-25, or convert them with pandas.to_datetime(..., format=...)."
        )
        raise ValueError(msg)
    return day_first


def days_between(start: pd.Series, end: pd.Series) -> pd.Series:
    """`end - start` for two parsed columns: in days if they are dates, else in their own unit."""
    if is_datetime64_any_dtype(start) != is_datetime64_any_dtype(end):
        msg = f"Columns {start.name!r} and {end.name!r} must both be dates or both be numbers."
        raise ValueError(msg)
    return (end - start) / _DAY if is_datetime64_any_dtype(start) else end - start
