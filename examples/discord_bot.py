"""A Discord bot. Say `!waiting`, and it lists the channel's questions that nobody has answered.

    pip install discord.py
    DISCORD_TOKEN=... python examples/discord_bot.py [--state bot.json] [--warm-start export.json]

Turn on the Message Content intent for it in Discord's developer portal.
"""

import argparse
import asyncio
import json
import logging
import os
from concurrent.futures import ThreadPoolExecutor

import discord

from replygraph import Message, ReplyGraphError, Stream

_SHOWN_QUESTIONS, _SHOWN_CHARACTERS = 8, 120


class Bot(discord.Client):
    def __init__(self, stream: Stream, wait: str) -> None:
        intents = discord.Intents(guilds=True, guild_messages=True, message_content=True)
        super().__init__(
            intents=intents,
            enable_debug_events=True,  # or there is no `on_socket_raw_receive`
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
        )
        self._stream, self._wait = stream, wait
        # One thread keeps the events in order, and the model out of the heartbeat's way.
        self._worker = ThreadPoolExecutor(1)

    async def on_socket_raw_receive(self, payload: str) -> None:
        event = json.loads(payload)
        loop = asyncio.get_running_loop()
        if reply := await loop.run_in_executor(self._worker, self._hear, event):
            await self.get_partial_messageable(int(event["d"]["channel_id"])).send(reply)

    def _hear(self, event: dict) -> str | None:
        try:
            heard = self._stream.add(event)
        except ReplyGraphError as error:  # such as an edit of a message from before the bot came
            logging.info("%s", error)
            return None
        is_new = event.get("t") == "MESSAGE_CREATE" and isinstance(heard, Message)
        if not is_new or heard.text.strip() != "!waiting":
            return None
        questions = self._stream.waiting(self._wait, channel=heard.channel)
        lines = [
            f"- {each.asker}: {' '.join(each.question.split())[:_SHOWN_CHARACTERS]}"
            for each in questions
            if each.question_id != heard.id
        ]
        return "\n".join(lines[-_SHOWN_QUESTIONS:]) or "Nobody is waiting."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--state", default="discord-bot.json")
    parser.add_argument("--warm-start", help="an export of the server's channels")
    parser.add_argument("--wait", default="30m", help="list what has had no answer for this long")
    parser.add_argument("--model")
    options = parser.parse_args()
    if not (token := os.environ.get("DISCORD_TOKEN")):
        parser.error("set DISCORD_TOKEN")
    try:
        with Stream.open(options.state, model=options.model) as stream:
            if options.warm_start:
                stream.warm_start(options.warm_start)
            stream.waiting(options.wait)  # a bad --wait shows now
            Bot(stream, options.wait).run(token, root_logger=True)
    except ReplyGraphError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
