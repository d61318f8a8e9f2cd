"""Apply Zhu et al.'s Reddit-large recipe to dumps, or to messages with a channel for each post.

python experiments/reddit_large.py RS.zst RC.zst -o large.jsonl --adult-forums names.txt
"""

import argparse
import hashlib
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import replygraph
from replygraph.api import convert
from replygraph.messages import Message, positions_by_channel, without_guesses
from replygraph.models.masked_transformer.windows import prune_leaves
from replygraph.writers.output import Output

LEAST_DEPTH = 6
_DELETED = ("", "[deleted]", "[removed]")
_MOST_CHARACTERS = 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--adult-forums", type=argparse.FileType(), help="one name a line")
    parser.add_argument("--share", type=float, default=0.1, help="of the threads that qualify")
    parser.add_argument("--unpruned", action="store_true", help="as the paper's train and dev")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    adult = arguments.adult_forums.read().split() if arguments.adult_forums else ()
    size = None if arguments.unpruned else 16
    try:
        Output(arguments.output, None).refuse_to_replace(map(Path, arguments.inputs))
        messages = convert(arguments.inputs)
        kept = replygraph.ReplyGraph(
            reddit_large(
                messages, adult_forums=adult, share=arguments.share, size=size, seed=arguments.seed
            )
        )
        kept.write(arguments.output)
    except replygraph.ReplyGraphError as error:
        parser.exit(2, f"{error}\n")
    print(f"{len(kept):,} messages of {len({m.channel for m in kept}):,} threads", file=sys.stderr)


def reddit_large(
    messages: Iterable[Message],
    *,
    adult_forums: Collection[str] = (),
    share: float = 0.1,
    size: int | None = 16,
    seed: int = 0,
) -> Iterator[Message]:
    """The messages that the recipe keeps. Each channel is a post, followed by its comments.

    A post is from an adult forum if its `meta` has a true `over_18`, or a `subreddit` in
    `adult_forums`. The draws depend on the seed and the channel's name alone, so a dump gives the
    same corpus whole or in parts. With a `size` of None, no tree is pruned.
    """
    messages = [without_guesses(message) for message in messages]
    adult = {name.casefold() for name in adult_forums}
    for channel, positions in positions_by_channel(messages).items():
        post, *comments = (messages[position] for position in positions)
        if post.reply_to or _is_adult(post, adult):
            continue
        title = post.text.partition("\n")[0].strip()
        tree = _readable([replace(post, text=title, reply_to=()), *comments])
        random = np.random.default_rng(list(hashlib.sha256(f"{seed} {channel}".encode()).digest()))
        if depth(tree) >= LEAST_DEPTH and random.random() < share:
            yield from tree if size is None else _pruned(tree, size, random)


def depth(tree: Sequence[Message]) -> int:
    """The number of messages on the longest path down from the post, which counts too."""
    depths: dict[str | None, int] = {}
    for message in tree:
        depths[message.id] = 1 + (depths.get(message.reply_to[0], 0) if message.reply_to else 0)
    return max(depths.values(), default=0)


def _is_adult(post: Message, forums: Collection[str]) -> bool:
    marked = str(post.meta.get("over_18")).casefold() in ("true", "1")
    return marked or str(post.meta.get("subreddit")).casefold() in forums


def _readable(tree: Sequence[Message]) -> list[Message]:
    """Without deleted, long and non-ASCII messages, and all that descends from one."""
    kept: dict[str | None, Message] = {}
    for message in tree:
        text = message.text
        attached = message is tree[0] or (message.reply_to and message.reply_to[0] in kept)
        if attached and text.isascii() and len(text) <= _MOST_CHARACTERS and text not in _DELETED:
            kept[message.id] = message
    return list(kept.values())


def _pruned(tree: Sequence[Message], size: int, random: np.random.Generator) -> list[Message]:
    place = {message.id: index for index, message in enumerate(tree)}
    parents = {
        index: [place[name] for name in (message.reply_to or ())[:1]]
        for index, message in enumerate(tree)
    }
    return [tree[index] for index in prune_leaves(parents, size, {0}, random)]


if __name__ == "__main__":
    main()
