"""The words that Zoom's client writes into a saved chat, in the languages that it comes in."""

# ruff: noqa: RUF001

# Before the sender's name, and before the recipient's.
FROM_AND_TO = {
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
    "从": "到|至|对",
    "從": "到|至|對",
    "来自": "到|至|对|发给",
    "來自": "到|至|對",
    "发件人": "收件人|到|至|对",
    "발신자": "수신자",
    "시작": "종료|수신자",
}
EVERYONE = (
    "Everyone|[Tt]odos|[Tt]out le monde|[Tt]ous|[Aa]lle|[Tt]utti|[Ii]edereen|[Aa]lla|[Ww]szyscy"
    "|[Ww]szystkich|[Ss]emua [Oo]rang|[Mm]ọi người|[Hh]erkese?|[Вв]се[мх]?|[ВвУу]сі[мх]?"
    "|皆様|全員|所有人|모두"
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
