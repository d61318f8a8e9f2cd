"""Texts that say nothing: they greet, thank, laugh, ask to ask, or have the same problem."""

import re

_MOST_CHARACTERS = 100  # a longer text says something
_GREETING = re.compile(
    r"""\b(?:
      h+i+|hiya|hel+o+|he+y+a?|hai|yo|howdy|greetings|dear|gm|good\ day|g'day
    | (?:good\ ?)?(?:morning|afternoon|evening)
    | hallo|hoi|moin|servus|guten\ (?:morgen|tag|abend)|goe(?:de|ie)\w+|hej\w{0,3}|hei
    | salut|bonjour|bonsoir|coucou|hola|buen[oa]s(?:\ (?:d[ií]as|tardes|noches))?
    | ol[aá]|oi|bom\ dia|boa\ (?:tarde|noite)|ciao|salve|buon(?:giorno|asera)
    | cze[sś][cć]|witam|siema\w?|dzie[nń]\ dobry|ahoj\w*|dobr[yý]\ de[nň]|merhaba|selam|halo
    | привет\w*|здра[вс]ствуй\w*|привіт|вітаю|добр\w+\ (?:д[еня]+ь?|утр\w|вечер\w?|времени\ суток)
    | مرحبا|السلام\ عليكم|שלום|नमस्ते
    )(?!\w)
    | こんにちは|こんばんは|おはよう(?:ございます)?|大家好|[你您]们?好|안녕(?:하세요)?
    """,
    re.VERBOSE,
)
_FILLER = re.compile(
    r"""
      (?:any|some)\ ?(?:one|body)\ (?:here|there|around|online|awake)(?:\ to\ help)?
    | (?:can|could|may)\ i\ ask(?:\ (?:a\ (?:\w+\ )?question|something))?(?:\ here)?
    | (?:i\ have\ |i've\ )?(?:got\ )?(?:a\ |one\ )?(?:quick|small|noob|newbie|stupid)\ question
    | i\ have\ a\ question|(?:don'?t\ ask\ to\ ask,?\ )?just\ ask|go\ ahead
    | how\ are\ you(?:\ doing)?
    | [@:]\S+
    | \b(?:all|everyone|everybody|guys|folks|people|there|team|friends|again|y'all|to|and|sure
      | thanks?(?:\ you)?|thx|ok(?:ay)?|lol|h+m+|(?:ha)+h?|zusammen|leute|alle(?:maal)?|iedereen
      | à|tous|tout\ le\ monde|(?:a\ )?(?:todos|tutti)|pessoal|wszystkim
      | всем|коллеги|ребят\w?|друзья|народ|спасибо)\b
    """,
    re.VERBOSE,
)
_NO_HELP = re.compile(
    r"""\W*(?:(?:yes|yeah|yep|oh|lol|sorry|hi|hey|да|и)\W+)?(?:
      me\ (?:too|neither|as\ well)|same(?:\ (?:here|for\ me|problem|issue|question|error|thing))+
    | same|ditto|\+1|following|bump|(?:no|not\ a)\ (?:idea|clue)|dunno|idk|good\ question
    | i(?:'m|\ am)?\ (?:also\ )?(?:have|having|got|get|getting|seeing)\ the\ same(?:\ \w+)?
    | i\ (?:don'?t|do\ not)\ know|i(?:'d|\ would)\ (?:also\ )?like\ to\ know
    | ich\ auch|bei\ mir\ auch|keine\ ahnung|ik\ ook|geen\ idee|moi\ aussi|pareil|aucune\ idée
    | yo\ también|ni\ idea|eu\ também|anch'io|ja\ też|nie\ wiem
    | (?:я|мне|\w\ меня)\ (?:тоже|так\ ?же|то\ ?же\ самое)|та\ же\ \w+|аналогично|не\ знаю|хз
    | 我也是|同问|不知道|私も|저도요?
    )(?:\W+(?:too|here|sorry|as\ well))?\W*""",
    re.VERBOSE,
)
_WORD = re.compile(r"\w+")
_LONGEST_NAME = 12


def says_something(text: str) -> bool:
    """One more word after a greeting is taken for a name, as in "hi Ada", unless it asks."""
    if len(text) > _MOST_CHARACTERS:
        return _WORD.search(text) is not None
    rest, greetings = _GREETING.subn(" ", text.lower().replace("\u2019", "'"))
    words = _WORD.findall(_FILLER.sub(" ", rest))
    if greetings and len(words) == 1 and "?" not in rest:
        is_unspaced = max(words[0]) >= "\u0e00"  # a sentence of Thai or Chinese is one such word
        return len(words[0]) > (3 if is_unspaced else _LONGEST_NAME)
    return bool(words)


def gives_no_help(text: str) -> bool:
    """Whether it is no more than a "me too" or a "no idea"."""
    is_short = len(text) <= _MOST_CHARACTERS
    return is_short and _NO_HELP.fullmatch(text.lower().replace("\u2019", "'")) is not None
