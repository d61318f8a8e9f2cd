"""Apply Zhu et al.'s Reddit-large recipe to dumps, or to messages with a channel for each post.

python experiments/reddit_large.py RS.zst RC.zst -o large.jsonl --adult-forums names.txt
"""

import argparse
import sys
from pathlib import Path

import replygraph
from replygraph.api import convert
from replygraph.models.masked_transformer.train.reddit_large import reddit_large
from replygraph.writers.output import Output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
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


if __name__ == "__main__":
    main()
