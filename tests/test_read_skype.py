from helpers import Folder, fields


def said(number, content, name="Ann Bell", **more):
    return {
        "id": str(number),
        "displayName": name,
        "originalarrivaltime": f"2024-01-31T10:00:0{number}Z",
        "messagetype": "RichText",
        "content": content,
        "from": "8:live:ann",
        "properties": None,
        **more,
    }


def export(*messages):
    chats = [
        {"id": "19:empty", "displayName": None, "MessageList": []},
        {"id": "19:club", "displayName": "Club", "MessageList": messages[::-1]},
    ]
    return {"userId": "8:live:ann", "exportDate": "2024-02-01T09:00", "conversations": chats}


def test_a_quotation_gives_the_parent_and_a_forward_does_not(load):
    legacy = "<legacyquote>[1] Ann: </legacyquote>1 &lt; 2?"
    block = "<blockquote itemtype='http://schema.skype.com/{}' itemid='1'><p>1</p></blockquote>"
    messages = export(
        said(1, "1 &lt; 2?"),
        said(2, f'<quote messageid="1">{legacy}</quote>yes, <at id="8:bo">Bo</at>'),
        said(3, block.format("Reply") + "<p>sure</p>", messagetype="RichText/Html"),
        said(4, block.format("Forward") + "<p>see</p>", messagetype="RichText/Html"),
    )
    assert fields(load(messages), "channel text reply_to mentions") == [
        ("Club", "1 < 2?", None, None),
        ("Club", "yes, @Bo", ("1",), ("8:bo",)),
        ("Club", "sure", ("1",), None),
        ("Club", "see", None, None),
    ]


def test_the_unpacked_folder_gives_names_files_and_no_events(load, caplog):
    photo = '<URIObject type="Picture.1">To view it, go to<OriginalName v="a.png"/></URIObject>'
    messages = export(
        said(1, photo, name=None, messagetype="RichText/UriObject"),
        said(2, "<addmember/>", messagetype="ThreadActivity/AddMember"),
        said(3, "hi"),
    )
    files = {"messages.json": messages, "endpoints.json": {"endpoints": []}, "media/a.json": {}}
    assert fields(load(Folder(files), "export"), "author text meta") == [
        ("Ann Bell", "", {"attachments": ["a.png"]}),
        ("Ann Bell", "hi", {}),
    ]
    assert not caplog.text
