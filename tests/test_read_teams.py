import pytest
from helpers import fields

from replygraph import ReplyGraphError


def posted(number, content, **more):
    return {
        "id": f"{number}",
        "replyToId": None,
        "messageType": "message",
        "createdDateTime": f"2024-01-31T10:00:0{number}Z",
        "from": {"application": None, "user": {"id": "u1", "displayName": "Ann"}},
        "body": {"contentType": "html", "content": content},
        "channelIdentity": {"teamId": "t", "channelId": "19:club"},
        **more,
    }


def as_powershell_writes(value):
    if isinstance(value, dict):
        return {key[0].upper() + key[1:]: as_powershell_writes(v) for key, v in value.items()}
    return list(map(as_powershell_writes, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("spell", [list, as_powershell_writes, lambda found: {"value": found}])
def test_replies_to_a_post_are_its_thread_inside_it_or_beside_it(load, spell):
    messages = [
        posted(6, "<systemEventMessage/>", messageType="unknownFutureValue", **{"from": None}),
        posted(5, "beside", replyToId="2"),
        posted(3, "alone"),
        posted(2, "second"),
        posted(1, "first", subject="Keys", replies=[posted(4, "inside", replyToId="1")]),
    ]
    assert fields(load(spell(messages)), "channel author text thread reply_to") == [
        ("19:club", "Ann", "Keys\n\nfirst", "1", None),
        ("19:club", "Ann", "second", "2", None),
        ("19:club", "Ann", "alone", None, None),
        ("19:club", "Ann", "inside", "1", None),
        ("19:club", "Ann", "beside", "2", None),
    ]


def test_html_becomes_text_with_its_mentions_and_plain_text_stays(load):
    content = (
        '<p><at id="0">Bo</at>&nbsp;<at id="1">Li</at> <at id="2">Cy</at>, 1 &lt; 2 '
        '<emoji id="smile" alt="🙂"></emoji></p><p><a href="https://a.org">here</a></p>'
    )
    mentions = [{"mentioned": {"user": {"id": user}}} for user in ("u2", "u2", "u3")]
    plain = posted(2, "") | {"body": {"contentType": "text", "content": "a <b> &amp;"}}
    assert fields(load([posted(1, content, mentions=mentions), plain]), "text mentions meta") == [
        ("@Bo Li @Cy, 1 < 2 🙂\nhere", ("u2", "u3"), {"links": ["https://a.org"]}),
        ("a <b> &amp;", None, {}),
    ]


def test_a_forward_is_no_reply_and_windows_powershell_has_its_own_dates(load):
    forward = {"contentType": "forwardedMessageReference", "content": '{"originalMessageId": "0"}'}
    record = posted(1, "see", attachments=[forward], createdDateTime="/Date(1700000000000)/")
    assert fields(load([record]), "time reply_to") == [("2023-11-14T22:13:20Z", None)]


def test_a_value_of_another_type_is_named_by_its_path(load):
    with pytest.raises(ReplyGraphError, match="record 2: not a Teams message: .* at from.user"):
        load([posted(1, "a"), posted(2, "b") | {"from": "Ann"}])


def test_a_bots_card_is_its_text_without_the_buttons(load):
    card = '{"body": [{"items": [{"text": "Build failed"}]}], "actions": [{"text": "Retry"}]}'
    attached = [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]
    record = posted(1, '<attachment id="1"></attachment>', attachments=attached)
    assert fields(load([record]), "text") == ["Build failed"]
