"""The names of the months, by how they begin in some European languages."""

import re

ENGLISH = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_BEGINNINGS = (
    "jan jän ene gen tammi sty янв",
    "feb fév fev helmi lut фев",
    "mar mär mrz mrt maa мар",
    "apr avr abr huhti kwi апр",
    "may mai mag mei maj touko мая май",
    "jun juin giu kesä cze июн",
    "jul juil lug heinä lip июл",
    "aug aoû ago elo sie авг",
    "sep set syys wrz сен",
    "oct okt ott out loka paź окт",
    "nov marras lis ноя",
    "dec déc dez dic des joulu gru дек",
)
_NUMBERS = {start: n for n, starts in enumerate(_BEGINNINGS, start=1) for start in starts.split()}
_IN_FIGURES = re.compile(r"(1[0-2]|0?[1-9])[月월]")


def month_number(word: str) -> int | None:
    if figures := _IN_FIGURES.fullmatch(word):
        return int(figures[1])
    starts = (word[:length].casefold() for length in (6, 5, 4, 3))
    return next((_NUMBERS[start] for start in starts if start in _NUMBERS), None)
