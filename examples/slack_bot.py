"""A Slack bot. Say `!waiting`, and it lists the channel's questions that nobody has answered.

    pip install slack-bolt
    SLACK_BOT_TOKEN=... SLACK_APP_TOKEN=... python examples/slack_bot.py [--warm-start export.zip]

Its app needs Socket Mode, the event message.channels, and the scopes channels:history and
chat:write.
"""

import argparse
import html
import logging
import os

from slack_bolt import App, Say
from slack_bolt.adapter.socket_mode import SocketModeHandler

from replygraph import Message, ReplyGraphError, Stream

_SHOWN_QUESTIONS, _SHOWN_CHARACTERS = 8, 120


def make_app(stream: Stream, wait: str, token: str) -> App:
    # Bolt would otherwise hand the events to several threads, which loses their order.
    app = App(token=token, process_before_response=True)

    @app.event("message")
    def hear(event: dict, say: Say) -> None:
        try:
            heard = stream.add(event)
        except ReplyGraphError as error:  # such as an edit of a message from before the bot came
            logging.info("%s", error)
            return
        is_new = isinstance(heard, Message) and "subtype" not in event
        if not is_new or heard.text.strip() != "!waiting":
            return
        lines = [
            f"• {each.asker}: {' '.join(each.question.split())[:_SHOWN_CHARACTERS]}"
            for each in stream.waiting(wait, channel=heard.channel)
            if each.question_id != heard.id
        ]
        text = "\n".join(lines[-_SHOWN_QUESTIONS:]) or "Nobody is waiting."
        # Escaped, so that a question cannot make the bot call the whole channel.
        say(html.escape(text, quote=False), thread_ts=event.get("thread_ts", heard.id))

    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--state", default="slack-bot.json")
    parser.add_argument("--warm-start", help="an export of the workspace")
    parser.add_argument("--wait", default="30m", help="list what has had no answer for this long")
    parser.add_argument("--model")
    options = parser.parse_args()
    bot_token, app_token = os.environ.get("SLACK_BOT_TOKEN"), os.environ.get("SLACK_APP_TOKEN")
    if not (bot_token and app_token):
        parser.error("set SLACK_BOT_TOKEN and SLACK_APP_TOKEN")
    logging.basicConfig(level=logging.INFO)
    try:
        with Stream.open(options.state, model=options.model) as stream:
            if options.warm_start:
                stream.warm_start(options.warm_start)
            stream.waiting(options.wait)  # a bad --wait shows now
            app = make_app(stream, options.wait, bot_token)
            SocketModeHandler(app, app_token, concurrency=1).start()
    except ReplyGraphError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
