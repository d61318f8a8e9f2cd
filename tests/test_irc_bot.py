import os
import shutil
import sys

import pytest
from helpers import ROOT
from servers import LOOPBACK, PATIENCE, connected, free_port, started

import replygraph

_CONFIG = """
[Global]
Name = irc.test.invalid
Info = test
Listen = {host}
Ports = {port}
MotdPhrase = hello
[Limits]
MaxPenaltyTime = 0
MaxConnectionsIP = 0
[Options]
DNS = no
Ident = no
PAM = no
"""


@pytest.fixture
def port(tmp_path):
    program = shutil.which("ngircd", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the bot's test needs `ngircd`")
    port, config = free_port(), tmp_path / "ngircd.conf"
    config.write_text(_CONFIG.format(host=LOOPBACK, port=port))
    with started(program, "--nodaemon", "--config", config):
        yield port


class Person:
    def __init__(self, port, nick):
        self._socket = connected(port)
        self._lines = self._socket.makefile("r", encoding="utf-8")
        self.send(f"NICK {nick}\r\nUSER {nick} 0 * :{nick}")
        self.wait_for(" 001 ")
        self.send("JOIN #lab")
        self.wait_for(" 366 ")

    def send(self, line):
        self._socket.sendall(f"{line}\r\n".encode())

    def wait_for(self, text):
        return next(line for line in self._lines if text in line).rstrip()

    def thread(self):
        self.send("PRIVMSG #lab :!thread")
        count = int(self.wait_for("in your thread").split()[-1])
        return [self.wait_for("NOTICE").partition(" :")[2] for _ in range(count)]


def test_the_bot_tells_two_threads_apart_on_a_real_server(port, tmp_path):
    people = {nick: Person(port, nick) for nick in ("ann", "bo", "cyd", "dev", "eve")}
    script = [sys.executable, ROOT / "examples" / "irc_bot.py", LOOPBACK, "#lab", "--no-tls"]
    options = ["--port", port, "--model", "fast", "--state", tmp_path / "state.json"]
    with started(*script, *options) as bot:
        people["eve"].wait_for(":threadbot!")
        for nick, text in (
            ("ann", "my printer only prints blank pages, any ideas?"),
            ("cyd", "hi all, how do I resize a partition without losing data?"),
            ("bo", "ann: is there still ink in the printer?"),
            ("dev", "cyd: use gparted to resize the partition"),
            ("ann", "bo: yes, the ink is new"),
        ):
            people[nick].send(f"PRIVMSG #lab :{text}")
            people["eve"].wait_for(text)
        assert people["bo"].thread() == [
            "<ann> my printer only prints blank pages, any ideas?",
            "<bo> ann: is there still ink in the printer?",
            "<ann> bo: yes, the ink is new",
        ]
        assert [line.split()[0] for line in people["cyd"].thread()] == ["<cyd>", "<dev>"]
        bot.terminate()
        assert bot.wait(PATIENCE) == 0
    stream = replygraph.Stream.load(tmp_path / "state.json")
    thanks = stream.add({"channel": "#lab", "author": "cyd", "text": "dev: thanks, gparted worked"})
    assert (thanks.id, thanks.reply_to) == ("5", ("3",))
