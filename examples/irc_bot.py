"""An IRC bot that follows who answers whom. Say `!thread`, and it sends you your latest thread.

python examples/irc_bot.py irc.example.org "#workshop" [--nick threadbot] [--state bot.json]
"""

import argparse
import re
import signal
import socket
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack

from replygraph import Message, ReplyGraphError, Stream

_LINE = re.compile(r"(?::(?P<nick>[^! ]+)\S* )?(?P<command>\S+) ?(?P<rest>.*)")
_SHOWN_MESSAGES, _SHOWN_BYTES, _REMEMBERED_PEOPLE = 8, 300, 1000


class Bot:
    def __init__(self, connection: socket.socket, stream: Stream) -> None:
        self._connection, self._stream = connection, stream
        self._latest: dict[str, Message] = {}

    def run(self, nick: str, channel: str) -> None:
        self._send(f"NICK {nick}")
        self._send(f"USER {nick} 0 * :replygraph's example")
        for sender, command, rest in self._lines():
            if command == "PING":
                self._send(f"PONG {rest}")
            elif command == "001":  # the server's welcome
                self._send(f"JOIN {channel}")
            elif command == "ERROR" or command in ("432", "433"):  # or the nick is refused
                sys.exit(f"the server says: {rest}")
            elif command == "PRIVMSG" and rest.startswith("#"):
                place, _, text = rest.partition(" ")
                self._hear(place, sender, text.removeprefix(":"))

    def _hear(self, channel: str, author: str, text: str) -> None:
        if text.strip() == "!thread":
            self._show_thread(author)
            return
        message = {"channel": channel, "author": author, "time": time.time(), "text": text}
        self._latest.pop(author, None)
        self._latest[author] = self._stream.add(message)
        if len(self._latest) > _REMEMBERED_PEOPLE:
            del self._latest[next(iter(self._latest))]

    def _show_thread(self, asker: str) -> None:
        if asker not in self._latest:
            self._send(f"NOTICE {asker} :I have not heard you say anything yet.")
            return
        thread = self._stream.thread(self._latest[asker])
        self._send(f"NOTICE {asker} :Messages in your thread: {len(thread)}")
        for message in thread[-_SHOWN_MESSAGES:]:
            text = message.text.encode()[:_SHOWN_BYTES].decode(errors="ignore")
            self._send(f"NOTICE {asker} :<{message.author}> {text}")

    def _lines(self) -> Iterator[tuple[str, str, str]]:
        for line in self._connection.makefile("rb"):
            if found := _LINE.match(line.decode(errors="replace").rstrip("\r\n")):
                yield found["nick"] or "", found["command"], found["rest"]

    def _send(self, line: str) -> None:
        # A carriage return in someone's text must not start a command of its own.
        self._connection.sendall(line.replace("\r", " ").encode() + b"\r\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("host")
    parser.add_argument("channel")
    parser.add_argument("--port", type=int, default=6697)
    parser.add_argument("--no-tls", action="store_true")
    parser.add_argument("--nick", default="threadbot")
    parser.add_argument("--model")
    parser.add_argument("--state", help="a file in which the threads outlast a restart")
    options = parser.parse_args()

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        with ExitStack() as stack:
            if options.state:
                stream = stack.enter_context(Stream.open(options.state, model=options.model))
            else:
                stream = Stream(model=options.model)
            connection = socket.create_connection((options.host, options.port))
            if not options.no_tls:
                context = ssl.create_default_context()
                connection = context.wrap_socket(connection, server_hostname=options.host)
            Bot(connection, stream).run(options.nick, options.channel)
    except KeyboardInterrupt:
        pass
    except ReplyGraphError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{options.host}, port {options.port}: {error}")


if __name__ == "__main__":
    main()
