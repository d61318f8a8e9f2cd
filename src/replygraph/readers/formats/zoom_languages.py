"""The words that Zoom's client writes into a saved chat, and finding a name between them."""

# ruff: noqa: RUF001

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

# Before the sender's name, and before the recipient's.
_FROM_AND_TO = {
    "": "对|對|から",
    "From": "[Tt]o",
    "De": "[aAàÀ]|[Pp]ara|[Pp]our",
    "Von": "[Aa]n",
    "Da": "[Aa]",
    "Van": "[Aa]an|[Nn]aar",
    "Från": "[Tt]ill",
    "Fra": "[Tt]il",
    "Od": "[Dd]o",
    "Dari": "[Kk]e|[Kk]epada",
    "Từ": "[Đđ]ến|[Tt]ới",
    "Kimden": "[Kk]ime",
    "От": "[Кк]ому|[Дд]о|[Дд]ля|к",
    "Від": "[Дд]о|[Кк]ому",
    "開始": "終了|に|宛先",
    "送信元": "宛先|送信先|に",
    "从": "到|至|对|发给",
    "從": "到|至|對",
    "来自": "到|至|对|发给",
    "來自": "到|至|對",
    "发件人": "收件人|到|至|对",
    "발신자": "수신자",
    "시작": "종료|수신자",
}
_EVERYONE = (
    "Everyone|[Tt]odos|[Tt]out le monde|[Tt]ous|[Aa]lle|[Tt]utti|[Ii]edereen|[Aa]lla|[Ww]szyscy"
    "|[Ww]szystkich|[Ss]emua [Oo]rang|[Mm]ọi người|[Hh]erkese?|[Вв]се[мх]?|[ВвУу]сі[мх]?"
    "|皆様|全員|所有人|모두|모든 사람"
)
REPLYING_TO = (
    "Replying to|Respondiendo a|Respondendo a|Responder a|Antwort auf|Antworten auf|Répondre à"
    "|En réponse à|Réponse à|Rispondendo a|In risposta a|Risposta a|Antwoord op|Ответ на"
    "|Відповідь на|回复|回覆"
)
REACTED = (
    "reaccion|reacción|reagiert|Reaktion|réagi|réaction|reagiu|reação|reagito|reazione|gereageerd"
    "|reactie|отреагир|реакци|відреагув|リアクション|反応|回应|回應|반응"
)

# In many versions two spaces stand around each name, which shows the parts in any language.
_WIDELY_SPACED = r"[^\W\d_]{1,12}\s++(?P<name>.+?)  \S{1,12}  (?P<to>.+)"
_TO_EVERYONE = re.compile(rf"\s(\S+)\s+({_EVERYONE})$")


class Labels:
    """Parts the label of a post, such as "From Ann to Everyone", into its two names.

    `samples` has the labels at a file's start, each with whether its text stands indented below
    it. In a language that is not listed, the words that they share show where the name is.
    """

    def __init__(self, samples: Iterable[tuple[str, bool]]) -> None:
        self._words, self._everyone = dict(_FROM_AND_TO), _EVERYONE
        self._parted: dict[str, tuple[str, str | None] | None] = {}
        # Other transcripts have neither of these signs, and their speakers can share words too.
        own = [label for label, is_indented in samples if is_indented or _TO_EVERYONE.search(label)]
        self._learn([label.split() for label in own if not self._part(label)])

    def part(self, label: str) -> tuple[str, str | None] | None:
        """The sender and the recipient, which is None for everyone. None for another label."""
        if label not in self._parted:
            self._parted[label] = self._part(label)
        return self._parted[label]

    def means_from(self, word: str) -> bool:
        return word in self._words

    def _part(self, label: str) -> tuple[str, str | None] | None:
        first = label.split()[0]
        before = first if first in self._words else ""
        # A name may itself hold the word for "to", so the usual recipient is looked for first.
        worded = [
            rf"{re.escape(before)}\s*+(?P<name>.+?)\s+(?:{self._words[before]})\s+(?P<to>{to})"
            for to in (self._everyone, ".+")
        ]
        for pattern in (_WIDELY_SPACED, *worded) if before else (*worded, _WIDELY_SPACED):
            if found := re.fullmatch(pattern, label):
                to = found["to"].strip()
                return found["name"].strip(), None if re.fullmatch(self._everyone, to) else to
        return None

    def _learn(self, labels: list[list[str]]) -> None:
        endings = Counter(tuple(words[-2:]) for words in labels if len(words) > 2)
        usual = max(endings, key=endings.__getitem__, default=None)
        public = list({tuple(words) for words in labels if tuple(words[-2:]) == usual})
        if not public or (len(public) == 1 and public[0][0] not in self._words):
            return  # with one sender, nothing shows where the name begins
        before = public[0][0] if len({words[0] for words in public}) == 1 else ""
        if known := _TO_EVERYONE.search(" ".join(public[0])):
            to, everyone = known.groups()
        elif before and len(public) > 1:
            from_the_end = map(set, zip(*map(reversed, public), strict=False))
            shared = [each.pop() for each in takewhile(lambda each: len(each) == 1, from_the_end)]
            to, *rest = reversed(shared)
            everyone = " ".join(rest)
        else:
            return
        self._words[before] = "|".join(filter(None, (re.escape(to), self._words.get(before))))
        self._everyone += f"|{re.escape(everyone)}"
