"""Read dates as spreadsheets and survey tools write them."""

import re

import pandas as pd

ISO, DAY_FIRST, MONTH_FIRST = "ISO8601", "day first", "month first"
# pandas would make a date of "10-19" or "May" too, so a date must have all three of its parts.
_DATE_PATTERN = re.compile(
    r"(?:[a-z]+,? )?"  # a weekday
    r"(?:\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|\d{4}[-/.]\d\d?[-/.]\d\d?"
    r"|\d\d?[-/ ][a-z]{3,9}[-/ ](?:\d\d){1,2}|[a-z]{3,9}\.? \d\d?,? \d{4})"
)
_DATE_AND_TIME_PATTERN = r"^(?P<date>.*?)(?:,? (?P<time>\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?).*)?$"
_TIME_FORMATS = ("%H:%M:%S", "%H:%M", "%I:%M:%S%p", "%I:%M%p")


def detect_date_order(texts: pd.Series) -> str:
    """Return DAY_FIRST or MONTH_FIRST for lowercase dates that are not ISO 8601."""
    lines = "\n".join(texts)
    pairs = re.findall(r"(?m)^(?:[a-z]+,? )?(\d\d?)[-/.](\d\d?)[-/.]", lines)
    if not pairs:  # the year comes first, or the month has a name
        return MONTH_FIRST
    day_first_count = sum(int(first) > 12 for first, _ in pairs)
    month_first_count = sum(int(second) > 12 for _, second in pairs)
    if day_first_count != month_first_count:
        return DAY_FIRST if day_first_count > month_first_count else MONTH_FIRST
    return MONTH_FIRST if re.search(r"\d ?[ap]m\b", lines) else DAY_FIRST


def parse_epoch_days(texts: pd.Series, date_order: str) -> pd.Series:
    """Parse lowercase dates as days since 1970, else NaN. Only ISO 8601 keeps its time zone."""
    if date_order == ISO:
        return _to_epoch_days(
            pd.to_datetime(texts.str.upper(), format=ISO, errors="coerce", utc=True)
        )
    # Parsing without a format is slow, so each distinct date is parsed once, without its time.
    parts = texts.str.extract(_DATE_AND_TIME_PATTERN)
    date_by_text = {
        text: _parse_date(text, date_order)
        for text in parts["date"].unique()
        if _DATE_PATTERN.fullmatch(text)
    }
    dates = pd.to_datetime(pd.Series(date_by_text, dtype=object), utc=True)
    time_texts = parts["time"].dropna().str.replace(" ", "")
    day_fractions = pd.Series(0.0, texts.index)
    for time_format in _TIME_FORMATS:
        times = pd.to_datetime(time_texts, format=time_format, errors="coerce").dropna()
        day_fractions[times.index] = (times - times.dt.normalize()) / pd.Timedelta(days=1)
        time_texts = time_texts.drop(times.index)
    return parts["date"].map(_to_epoch_days(dates)).astype(float) + day_fractions


def _parse_date(text: str, date_order: str) -> pd.Timestamp:
    day_first = date_order == DAY_FIRST and not text[:4].isdigit()
    return pd.to_datetime(text, format="mixed", dayfirst=day_first, errors="coerce")


def _to_epoch_days(dates: pd.Series) -> pd.Series:
    return (dates - pd.Timestamp("1970-01-01", tz="UTC")) / pd.Timedelta(days=1)
