"""Whether a text asks a question: by a question mark of any script, or by English wording."""

import re

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
# A mark at the end of a URL belongs to the sentence, and so does one of another script.
_URL = re.compile(r"(?:://|\bwww\.)\S+")
_QUERY_START = re.compile(r"\?(?=[\w&%#=/])")
_QUESTION_MARK = re.compile(
    r"\?(?![\w.%-]{1,40}=)"  # but not as in example.com/a?b=1
    r"|[\u00bf\u037e\u055e\u061f\u1367\u1945\u203d\u2047-\u2049\u2753\u2754\u2cfa\u2cfb\u2e2e"
    r"\ua60f\ua6f7\ufe16\ufe56\uff1f\U00011143\U0001e95f]"
    r"|[\u0386-\u03ce];"  # Greek is typed with the ASCII semicolon
)
_SUBJECT = r"(?:i|we|you|u|he|she|they|there|(?:any|some)\ ?(?:one|body))"
_VERB = r"(?:is|are|was|were|do|does|did|can|could|should|would|will|has|have|am)(?:n'?t|'t)?"
_QUESTION_WORDING = re.compile(
    rf"""
      (?:^|[.!,:;]\ ) \ ? (?:(?:hi|hey|hello|so|but|and|also|ok|btw|all|guys|@\S{{1,40}})\ ){{0,3}}
      (?: (?:how|why|where|when)(?:'?s|\ {_VERB})
        | what(?:'?s|\ {_VERB})(?![\w\ ]{{1,30}}\ is\b)  # but not: what's odd is that
        | (?<!,\ )(?:who|which\ one)(?:'?s|\ {_VERB})    # but not: Ann, who is here
        | how\ (?:to|come|many|much|long)
        | (?:what|which)\ (?!i\b|we\b|you\b|it\b|an?\b|the\b)\w+\ {_VERB}\ {_SUBJECT}
        | {_VERB}\ {_SUBJECT}
        | (?:is|does|was)(?:n'?t)?\ (?:it|this|that)
      )\ \w
    | \b(?<!if\ )(?:any|some)\ ?(?:one|body)\ (?:here\ |else\ )?
      (?:know|have|help|tried|seen|familiar|able|using|having|got|happen)\b
    | \b(?<!have\ )any\ (?:ideas?|suggestions?|advice|tips|clue)\ (?:on|about|how|why|what|for)\b
    | \bany\ (?:ideas|suggestions|advice|tips|pointers|thoughts)\W{{0,3}}$
    | \b(?:i\ wonder|wondering)\ (?:if|whether|how|why|what)\b
    | \b(?:(?:please|pls|plz)\ help|help\ me\ please|(?:i|we)\ need\ (?:some\ )?help)\b
    """,
    re.VERBOSE | re.MULTILINE,
)


def is_question(text: str) -> bool:
    """A question mark in code or inside a URL does not count."""
    prose = _CODE.sub("code", text)
    prose = _URL.sub(lambda url: _QUERY_START.sub("", url[0]), prose)
    if _QUESTION_MARK.search(prose):
        return True
    return _QUESTION_WORDING.search(prose.lower().replace("\u2019", "'")) is not None
