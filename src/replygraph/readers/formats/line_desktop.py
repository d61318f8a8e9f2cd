"""The chat that LINE saves on a computer. Only a space parts a name from its text.

2025.03.18 Tuesday
14:05 Ann Bell hello
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from replygraph.errors import logger
from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.long_dates import long_day, long_time

_DAY = re.compile(r"\d{4}\.\d\d\.\d\d [^\d\s]{3,13} *")
_POST = re.compile(r"(?P<clock>(?:[^\d\s]{2} ?)?\d\d?:\d\d(?: ?[AP]M)?) (?P<rest>\S.*)")
_MOST_WORDS = 4  # in a name
_SHARE_OF_POSTS = 0.8  # notices in some languages run on from the name


def recognises(content: Content) -> bool:
    head = content.head
    return len(head) > 1 and bool(_DAY.fullmatch(head[0]) and _POST.match(head[1]))


def read(content: Content) -> Iterator[Located]:
    """It is read whole: only a person's other posts show where their name ends."""
    posts = _posts(content)
    names = _names([lines[0] for _, _, lines in posts])
    logger.warning(
        "%s: LINE's export from a computer does not show where a name ends, so the authors are a "
        "guess: %.200s. The phone's export does show it",
        content.source.name,
        ", ".join(names.values()),
    )
    for number, time, lines in posts:
        whole = "\n".join(lines).rstrip()
        name = names.get(lines[0].partition(" ")[0])
        if name and whole.startswith(f"{name} "):
            yield number, new_message(author=name, time=time, text=whole[len(name) + 1 :])
        elif name and " " in lines[0] and not whole.startswith(name):  # a namesake
            name, _, text = whole.partition(" ")
            yield number, new_message(author=name, time=time, text=text)
        else:
            yield number, new_message(time=time, kind="system", text=whole)


def _posts(content: Content) -> list[tuple[int, str, list[str]]]:
    """Each post's line number, time and lines."""
    posts: list[tuple[int, str, list[str]]] = []
    day = None
    for number, line in content.numbered_lines():
        if _DAY.fullmatch(line) and (found := long_day(line)):
            day = found
        elif (post := _POST.match(line)) and (time := long_time(post["clock"], day)):
            posts.append((number, time, [post["rest"]]))
        elif posts:
            posts[-1][2].append(line)
        elif line.strip():
            raise ValueError("expected a day such as 2025.03.18 Tuesday, and below it a time")
    return posts


def _names(openings: list[str]) -> dict[str, str]:
    """The names by their first words. `openings` has the first line of each post."""
    by_first: defaultdict[str, list[list[str]]] = defaultdict(list)
    for opening in dict.fromkeys(openings):
        first, *others = opening.split(" ", _MOST_WORDS)
        if others:
            by_first[first].append(others)
    return {first: " ".join([first, *_shared_words(posts)]) for first, posts in by_first.items()}


def _shared_words(posts: list[list[str]]) -> Iterator[str]:
    """The words with which nearly all of the posts begin. Each keeps its last part as text."""
    while words := Counter(post[0] for post in posts if len(post) > 1):
        word, count = words.most_common(1)[0]
        if count < max(2, _SHARE_OF_POSTS * len(posts)):
            return
        yield word
        posts = [post[1:] for post in posts if post[0] == word]
