"""Telling WhatsApp's notices from what people posted, in any language.

iOS writes a notice under a person's or the group's name, and begins it with U+200E. Media, places
and some pasted text begin with that mark too. Android's notices have no name, but may have a colon.
"""

import re

DIRECTIONS = "\u200e\u200f"
DIRECTION_MARKS = re.compile(r"[\u200e\u200f\u202a-\u202c\u2066-\u2069]")

# What iOS puts in place of something that a person posted, with the mark of a system line.
_POSTED = re.compile(
    r"<[^<>]+>$|[^\s:]{1,20}\s?[:\uff1a] ?https?://"  # an attachment, a location
    r"|(?s:.{1,300})[:\uff1a\n]\s?https?://\S+$"  # a place, by its name and address
    r"|[^\W\d_a-z]{2,20}\s?[:\uff1a] ?\n"  # POLL:
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted$"
    r"|This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht"
    r"|Du hast diese Nachricht gelöscht|Se eliminó este mensaje|Eliminaste este mensaje"
    r"|Ce message a été supprimé|Vous avez supprimé ce message|Mensagem apagada"
    r"|Questo messaggio è stato eliminato|Dit bericht is verwijderd"
)
# Notices that do not name the person under whose name they stand.
_NAMELESS_NOTICE = re.compile(
    r"You(?:'re| are) (?:now|no longer) an admin|You (?:created|changed|added|removed|joined"
    r"|left(?: the group)?\.?$"
    r"|pinned|turned o|(?:un)?blocked|were added|started a|reset|updated the|deleted this group)"
    r"|(?:Missed |Silenced )?(?:group )?(?:[Vv]oice|[Vv]ideo) call\b|Disappearing messages"
    r"|This (?:chat is with|business|group has)|Your security code|The message timer"
    r"|Du hast .* (?:erstellt|geändert|hinzugefügt|entfernt|verlassen|fixiert|blockiert|aktiviert)"
    r"|(?:Verpasster )?(?:Sprach|Video)anruf|Vous avez (?:créé|ajouté|changé|modifié|retiré|quitté)"
    r"|Appel (?:vocal|vidéo)|Creaste|Cambiaste|Añadiste|Saliste|(?:Videol|L)lamada\b"
    r"|Você (?:criou|mudou|adicionou|removeu|saiu)|(?:Chamada|Ligação) de v"
    r"|Hai (?:creato|cambiato|aggiunto|rimosso|abbandonato)|(?:Videoc|C)hiamata\b"
    r"|(?:Je|U) he(?:bt|eft) .* (?:gemaakt|gewijzigd|toegevoegd|verwijderd|verlaten)"
)
_END_TO_END = re.compile(
    r"(?i)end-to-end|Ende-zu-Ende|de bout en bout|de extremo a extremo|de ponta a ponta"
    r"|ponto a ponto|uçtan uca|сквозным|наскрізним"
    r"|端到端|端對端|エンドツーエンド|종단간|종단 간|التام بين|מקצה לקצה"
)
_ENCRYPTED = re.compile(
    r"(?i)(?<!s)[ck]r[iy]pt|kripsi|crittograf|cifra|chiffr|verschlüssel|versleutel|[šş]ifr|szyfr"
    r"|шифр|salatt|titkosít|κρυπτογρ|mã hóa|加密|暗号|암호|เข้ารหัส|مشفر|رمزگذاری|מוצפ|क्रिप्ट"
)
_STOPS = (".", "\u3002", "\u0964", "\u06d4")
_NEXT_SENTENCE = re.compile(r"[.\u0964\u06d4] \S|\u3002.")
_SPOKEN = re.compile(r"[?!\uff1f\uff01\u061f]$")
_LEAST_BYTES = 80  # the notice about encryption is longer, and no placeholder for media is
_LONGEST_NAME = 45  # bytes


def is_ios_notice(
    text: str, author: str, *, is_opening: bool, is_of_group: bool, is_line_marked: bool
) -> bool:
    """`is_opening` says that no message came before it. Media have a mark before the date too."""
    words = text.lstrip(DIRECTIONS)
    if words == text:  # an editor can drop the mark
        is_statement = text.endswith(_STOPS) and "?" not in text
        return is_opening and is_statement and _is_long(text) and bool(_END_TO_END.search(text))
    if _POSTED.match(words) or (_SPOKEN.search(words[-1:]) and not is_of_group):
        return False
    if _is_about_encryption(words, is_opening=is_opening):
        return True
    if is_line_marked or text[0] != "\u200e":
        return False
    if is_of_group or _NAMELESS_NOTICE.match(words[:500]):
        return True
    words = DIRECTION_MARKS.sub("", words).replace("\xa0", " ")
    # Scripts with no spaces between words have none around a name either.
    return bool(re.search(rf"(?<![A-Za-z]){re.escape(author)}(?![a-z])", words))


def _is_about_encryption(words: str, *, is_opening: bool) -> bool:
    """At a chat's opening, one long statement is enough. Further down, its words must agree."""
    if "\n" in words or "<" in words:
        return False
    is_statement = words.endswith(_STOPS)  # but Thai has no full stop
    if _END_TO_END.search(words):
        return is_statement or _is_long(words)
    if not _is_long(words):
        return False
    names_the_app = "WhatsApp" in words and _NEXT_SENTENCE.search(words)
    is_worded = bool(names_the_app or _ENCRYPTED.search(words))
    return (is_statement or is_worded) if is_opening else (is_statement and is_worded)


def is_android_notice(line: str, name: str) -> bool:
    """For a chat's first line, in which `name` stands before a colon.

    The notice about encryption has a colon in some languages, after more words than a name has.
    """
    if not _is_long(line) or len(name.encode(errors="replace")) <= _LONGEST_NAME:
        return False
    # A stop near the start belongs to a title, such as Dr.
    return bool(_NEXT_SENTENCE.search(name, 15) or _ENCRYPTED.search(name) or "WhatsApp" in name)


def _is_long(text: str) -> bool:
    return len(text.encode(errors="replace")) >= _LEAST_BYTES
