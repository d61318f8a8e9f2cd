"""The words that stand around a time of day: AM and PM in many languages, and mere fillers."""

import re

# The middle hour of the part of the day that each word names. Spaces and dots do not count.
_MIDDLES = {
    5.5: "am 上午 午前 오전 凌晨 清晨 早上 ص صباحًا πμ vorm morgens vormittags dop fm "
    "ap de öö sa pg قظ قبلازظهر לפנה״צ ก่อนเที่ยง पूर्वाह्न सुबह дп "
    "inthemorning damanhã damadrugada delamañana delamadrugada dumatin",
    12.5: "中午 mittags noon दोपहर meiodia delmediodía",
    17.5: "pm 下午 午後 오후 م مساءً μμ nachm nachmittags odp em ip du ös ch ptg بظ بعدازظهر "
    "אחה״צ หลังเที่ยง अपराह्न пп intheafternoon datarde delatarde",
    20.5: "晚上 傍晚 abends शाम intheevening danoite delanoche dusoir",
    0.5: "nachts रात atnight midnight meianoite",
}
_MIDDLE_OF = {word: hour for hour, words in _MIDDLES.items() for word in words.split()}
FILLERS = frozenset(["", "t", "at", "klo", "kl", "à", "às", "alas", "um", "om", "uhr", "h", "น"])
FILLERS |= {"umuhr", "г", "ч", "гч", "р", "в", "hs"}
_IGNORED = re.compile(r"[\s.,،_\u200c-]+")


def to_24_hours(hour: int, before: str, after: str) -> tuple[int, str]:
    """The hour, and whatever the words on its two sides say besides."""
    words = [_IGNORED.sub("", side).casefold() for side in (before, after)]
    middle = next((_MIDDLE_OF[word] for word in words if word in _MIDDLE_OF), None)
    if middle is not None and hour <= 12:
        hour = min(hour % 12, hour % 12 + 12, key=lambda h: abs((h - middle + 12) % 24 - 12))
    return hour, "".join(word for word in words if word not in _MIDDLE_OF)
