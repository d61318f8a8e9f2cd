from helpers import Folder, fields


def test_an_older_convokit_corpus_with_counters_for_times(load, caplog):
    rows = [
        ("a1", "a0", "a0", 1),
        ("a0", "a0", None, 0),
        ("b0", "b0", "b0", 0),
        ("b1", "b0", None, 1),
    ]
    utterances = [
        {"id": name, "user": "ann", "root": root, "reply_to": parent, "timestamp": n, "text": ""}
        for name, root, parent, n in rows
    ]
    corpus = Folder({"utterances.json": utterances, "users.json": {"ann": {}}, "index.json": {}})
    assert fields(load(corpus, "talk"), "channel id reply_to thread") == [
        ("talk", "a0", (), "a0"),
        ("talk", "a1", ("a0",), "a0"),
        ("talk", "b0", (), "b0"),
        ("talk", "b1", None, "b0"),
    ]
    assert not caplog.text
