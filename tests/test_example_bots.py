"""The Discord and Slack bots on their real libraries, with every request to a service caught."""

import asyncio
import json
from unittest import mock

import pytest
from events import DISCORD, SLACK
from helpers import ROOT

from replygraph import Stream

QUESTION = "my printer only prints blank pages, does anyone know why?"


def conversation(platform):
    return [
        platform.other,
        platform.deleted(77),
        platform.said(1, "ann", "hello"),
        platform.edited(1, "ann", QUESTION, at=2),
        platform.said(3, "bo", "!waiting"),
        platform.deleted(1),
        platform.said(4, "bo", "!waiting"),
    ]


@pytest.mark.parametrize("name", ["discord_bot", "slack_bot"])
def test_a_bot_has_under_100_lines(name):
    assert len((ROOT / "examples" / f"{name}.py").read_text("utf-8").splitlines()) < 100


def test_the_discord_bot_says_who_is_waiting(fast):
    discord = pytest.importorskip("discord")
    from examples.discord_bot import Bot

    async def hear_all():
        async with Bot(Stream(model=fast), "30m") as bot:
            for event in conversation(DISCORD):
                await bot.on_socket_raw_receive(json.dumps(event))

    with mock.patch.object(discord.PartialMessageable, "send", autospec=True) as send:
        asyncio.run(hear_all())
    sent = [(place.id, text) for (place, text), _ in send.call_args_list]
    assert sent == [(700, f"- ann: {QUESTION}"), (700, "Nobody is waiting.")]


def test_the_slack_bot_says_who_is_waiting(fast):
    bolt = pytest.importorskip("slack_bolt")
    from slack_sdk.web import SlackResponse, WebClient

    from examples.slack_bot import make_app

    identity = {"ok": True, "team_id": "T1", "user_id": "UBOT", "bot_id": "B1"}
    request = {"client": None, "http_verb": "POST", "api_url": "", "req_args": {}}
    response = SlackResponse(**request, data=identity, headers={}, status_code=200)
    with mock.patch.object(WebClient, "api_call", return_value=response) as call:
        app = make_app(Stream(model=fast), "30m", "xoxb-made-up")
        for event in conversation(SLACK)[1:]:
            body = {"type": "event_callback", "team_id": "T1", "event": event}
            assert app.dispatch(bolt.BoltRequest(body=body, mode="socket_mode")).status == 200
    posts = [each.kwargs["json"] for each in call.call_args_list if "chat.postMessage" in each.args]
    assert [(each["channel"], each["thread_ts"], each["text"]) for each in posts] == [
        ("C01", SLACK.id(3), f"• U501: {QUESTION}"),
        ("C01", SLACK.id(4), "Nobody is waiting."),
    ]
