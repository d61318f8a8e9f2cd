"""KakaoTalk's text export, in Korean or English. That of the Mac is an ordinary CSV file.

--------------- 2025년 3월 18일 화요일 ---------------    Windows
[한서린] [오후 2:05] text
2025년 3월 18일 오후 2:05, 한서린 : text                   Android
Mar 18, 2025 at 2:05 PM, Ann : text                       iOS
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Roster, as_mentions
from replygraph.readers.long_dates import long_day, long_time

_TITLE = re.compile(
    r"(?:KakaoTalk Chats with |Talk with )(?P<english>.+)"
    r"|(?P<name>.+?)(?: ?님과| with)? (?:카카오톡 대화|KakaoTalk Chats)"
    r"|(?P<file>Talk_.+?)(?:-\d+)?\.txt"  # iOS splits a long chat into files
)
_SAVED = re.compile(r"(?:저장한 날짜|Date Saved) ?: ")
_CLOCK = r"\d\d?:\d\d(?:\s?[AaPp]\.?[Mm]\.?)?"
_RULED_DAY = re.compile(r"-{5,} ?(?P<day>[^-].{5,50}?) ?-{5,}\s*")
_WINDOWS_POST = re.compile(rf"\[(?P<name>.{{1,100}}?)\] \[(?P<stamp>\D{{0,4}}{_CLOCK})\](?: |$)")
_PHONE_STAMP = re.compile(
    rf"(?P<stamp>(?:\d|[A-Z][a-z]{{2,8}}\.? \d|오[전후] )[^:]{{0,40}}?{_CLOCK})"
    r"(?:(?P<mark>[,:]) |\s*$)"
)
_PHONE_DAY = re.compile(
    r"\d{4}[년.] \d\d?[월.] \d\d?[일.] .요일|[A-Z][a-z]{2,5}day,? .{5,14} \d{4}"
)
_PHONE_AUTHOR = re.compile(r"(?P<name>.{1,100}?) :(?: |$)")
# Windows gives these no time, so only their words tell them from a message's next line.
_NOTICE = re.compile(
    r".{1,100}님(?:이|을) ?(?:들어왔습니다|나갔습니다|내보냈습니다"
    r"|.{1,500}초대(?:했|하였)습니다)\..{0,200}"
    r"|.{1,100}님이 (?:부?방장이 되었|부방장에서 해제되었)습니다\."
    r"|채팅방 관리자가 메시지를 가렸습니다\."
    r"|메시지가 삭제되었습니다\.|.{1,100} (?:joined|left) this chatroom\..{0,200}"
)
_INVITATION = re.compile(r"(?P<name>.{1,100}?) invited .{1,500}\.")


class _Post(NamedTuple):
    """A system line has no author."""

    number: int
    time: str | None
    author: str | None
    lines: list[str]


def recognises(content: Content) -> bool:
    head = content.head
    if any(map(_SAVED.match, head[1:3])):
        return any(map(_TITLE.fullmatch, head[:2])) or any(map(_is_post, head[2:]))
    return bool(_RULED_DAY.fullmatch(head[0]) or _is_post(head[0])) and any(map(_is_post, head))


def _is_post(line: str) -> bool:
    if _WINDOWS_POST.match(line):
        return True
    found = _PHONE_STAMP.match(line)
    is_spoken = found and found["mark"] == "," and _PHONE_AUTHOR.match(line, found.end())
    return bool(found and is_spoken and long_time(found["stamp"]))


def read(content: Content) -> Iterator[Located]:
    channel, roster = _channel(content), Roster()
    for number, time, author, lines in _posts(content):
        text = "\n".join(lines).rstrip()
        if author:
            roster.add(author, author)
        message = new_message(
            channel=channel,
            author=author,
            time=time,
            kind="message" if author else "system",
            text=text,
            mentions=as_mentions(roster.mentioned(text)) if "@" in text else None,
        )
        if author or text:
            yield number, message


def _channel(content: Content) -> str | None:
    source = content.source
    if not (title := _TITLE.fullmatch(content.head[0][:300].strip())):
        return None
    chat = (source.place.parent, title["file"]) if title["file"] else source
    name = title["english"] or title["name"] or title["file"]
    return content.context.channel(chat, name, source.channel)


def _posts(content: Content) -> list[_Post]:
    posts: list[_Post] = []
    day, is_windows, is_set_off = None, None, True
    for number, line in content.numbered_lines():
        spaced = line.replace("\xa0", " ")  # for matching; the text keeps its own
        if is_windows is not False and (ruled := _RULED_DAY.fullmatch(spaced)):
            if found := long_day(ruled["day"]):
                day, is_windows = found, True
                posts.append(_Post(number, None, None, []))
                continue
            if re.search(r"\d{4}", line):
                raise ValueError(f"the date {ruled['day']!r} cannot be read")
        if is_windows is not False and (found_post := _WINDOWS_POST.match(spaced)):
            if not (time := long_time(found_post["stamp"], day)):
                raise ValueError(f"no time can be made of {found_post['stamp']!r} and a day above")
            posts.append(_Post(number, time, found_post["name"], [line[found_post.end() :]]))
        elif not is_windows and (post := _phone_post(number, line, posts, is_set_off)):
            is_windows = False
            posts.append(post)
        elif _is_notice(line, posts):
            posts.append(_Post(number, None, None, [line]))
        elif posts:
            posts[-1].lines.append(line)
        is_set_off = not line.strip()
    if not posts and not any(map(_SAVED.match, content.head[1:3])):
        content.line = content.first_line
        raise ValueError("no line is a KakaoTalk message, such as [Ann] [2:05 PM] text")
    if not any(post.author for post in posts) and len(content.head) > len(posts) + 4:
        raise ValueError("no line has a date, a time and a name that can be read")
    return posts


def _phone_post(number: int, line: str, posts: list[_Post], is_set_off: bool) -> _Post | None:
    """A post, a notice, or the line that begins a day, which has no text."""
    latest = posts[-1].time if posts else None
    spaced = line.replace("\xa0", " ")
    if not (found := _PHONE_STAMP.match(spaced)):
        day = long_day(line) if is_set_off and _PHONE_DAY.fullmatch(spaced.rstrip()) else None
        return _Post(number, long_time("0:00", day), None, []) if day else None
    today = latest[:10] if latest and type(latest) is str else None
    if not (time := long_time(found["stamp"], today)):
        return None
    if found["mark"] == "," and (author := _PHONE_AUTHOR.match(spaced, found.end())):
        return _Post(number, time, author["name"], [line[author.end() :]])
    # People type dates too. A notice is of the current day, and an empty line precedes a new one.
    is_in_turn = is_set_off or not latest or (time[:10] == latest[:10] and time >= latest)
    has_date = long_time(found["stamp"]) is not None
    return _Post(number, time, None, [line[found.end() :]]) if is_in_turn and has_date else None


def _is_notice(line: str, posts: list[_Post]) -> bool:
    if "." not in line or len(line) > 1000:
        return False
    if _NOTICE.fullmatch(line):
        return True
    invited = " invited " in line and _INVITATION.fullmatch(line)
    return any(post.author == invited["name"] for post in posts[-200:]) if invited else False
