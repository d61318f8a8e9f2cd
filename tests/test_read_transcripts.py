import pytest
from helpers import fields

from replygraph import ReplyGraphError


def test_webvtt_skips_what_is_no_cue_and_splits_voices(load):
    text = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

intro
00:01.500 --> 00:04.000 align:start
<v.loud Bell, Ann>R&amp;D is <i>late</i><00:02.000>,
again</v>

NOTE not said

0:1:5.20 --> 0:1:6.0
<v Raj>Is 1 &lt; 2?</v> <v Kim>Yes.</v>

01:00:00.000 --> 01:00:01.000

"""
    messages = load(text)
    assert fields(messages, "author time text") == [
        ("Bell, Ann", 1.5, "R&D is late,\nagain"),
        ("Raj", 65.2, "Is 1 < 2?"),
        ("Kim", 65.2, "Yes."),
    ]
    assert messages[0].meta == {"end": 4.0}


def srt(*texts):
    cues = (f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n" for n, text in enumerate(texts, 1))
    return "\n".join(cues)


def test_subtitles_name_speakers_by_labels(load):
    text = srt("[SPEAKER_00]: we had\n12", "Ann Bell: one thing: this", "no label", "Bo: a\nCy: b")
    assert fields(load(text), "author text") == [
        ("SPEAKER_00", "we had\n12"),
        ("Ann Bell", "one thing: this"),
        (None, "no label"),
        ("Bo", "a"),
        ("Cy", "b"),
    ]


def test_a_colon_in_subtitles_without_speakers_is_text(load):
    texts = ["Remember: left", "The rule is: go", "then right", "and home", "at last"]
    assert fields(load(srt(*texts)), "author text") == [(None, text) for text in texts]


def test_subtitles_that_end_inside_a_cues_times_are_refused(load):
    with pytest.raises(ReplyGraphError, match="line 6: a cue's times are cut off"):
        load(srt("a", "b")[:-15])


def test_whisper_with_and_without_speakers(load):
    words = [{"word": "7"}, {"speaker": "B"}, {"speaker": "A"}, {"speaker": "B"}]
    segments = [
        {"start": 0, "end": 1, "text": " Hello", "speaker": "A"},
        {"start": 1.5, "end": 2, "text": " 7 of us", "words": words},
        {"start": 3, "end": 4, "text": " Good"},
    ]
    export = {"text": " Hello" * 10_000, "segments": segments, "word_segments": words}
    assert fields(load(export), "author time text") == [
        ("A", 0, "Hello"),
        ("B", 1.5, "7 of us"),
        (None, 3, "Good"),
    ]


def test_a_plain_transcript_has_a_title_turns_and_wrapped_lines(load):
    text = """Board meeting
Date: 3 May

Dr. van Loo: It starts at
6:15 or so, see
https://a.org/x
and I said one thing: no.

[00:01:03] Ann (chair):
Thanks.
李明：好的
Dr. van Loo (02:00): Bye
"""
    title, *turns = load(text)
    assert (title.kind, title.text) == ("system", "Board meeting\nDate: 3 May")
    assert fields(turns, "author time text") == [
        (
            "Dr. van Loo",
            None,
            "It starts at\n6:15 or so, see\nhttps://a.org/x\nand I said one thing: no.",
        ),
        ("Ann (chair)", 63, "Thanks."),
        ("李明", None, "好的"),
        ("Dr. van Loo", 120, "Bye"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Shopping\nNote: buy milk\nand eggs\n",
        "From: a@b.org\nTo: c@d.org\nSubject: hi\n\nHi\n",
        "Von: Ann\nArt: eingehend\nGesendet: 31 Jan 2024 10:00:00\n\nHallo\n\n" * 3,
        "interface A {\nsize: number;\nlabel: string;\n}\n" * 2,
        "Format: 2\nName: a\nVersion: 1\nSummary: b\nNeeds: c d\nNeeds: e f\nTag: g\n",
        "size: 3\ncolour: red\n",
        "fatal: no such file\nhint: try again\n" * 2,
        "[Script Info]\nScriptType: v4.00+\n" + "Dialogue: 0,0:00:01.00,0:00:02.00,Ann,,hi\n" * 3,
        "0:01 - 0:02\nAnn: hi\n\n0:03 - 0:04\nBo: ho\n\n" * 2,
        "10:00:00 Feladó Ann címzett Mindenki: hi\n10:00:09 Feladó Bo címzett Mindenki: ho\n" * 2,
    ],
    ids=lambda text: text[:12],
)
def test_other_text_with_colons_is_no_transcript(load, text):
    with pytest.raises(ReplyGraphError, match="not a format"):
        load(text)


def test_zoom_replies_go_to_the_latest_message_that_begins_with_the_quote(load):
    posts = [
        "Are the slides online?",
        'Are the slides "final"\nor not?',
        'Reacted to "Are the slides onl..." with 👍',
        'Reacted to Are the slides... with "🙏"',
        'Removed a 👍 reaction from "Are the slides onl..."',
        'Replying to "Are the slides onl..."\n\nYes',
        'Replying to "Are the slides "final"\nor..." \n\n Not "yet"',
        'Replying to "Are the..."\n\nBoth',
        'Replying to "Yes":\nGood',
        'Replying to "Before I joined..."\n\nWho?',
    ]
    messages = load("".join(f"00:01:{n:02}\tAnn:\t{post}\r\n" for n, post in enumerate(posts)))
    assert fields(messages[2:], "text reply_to") == [
        ("Yes", ("0",)),
        ('Not "yet"', ("1",)),
        ("Both", ("1",)),
        ("Good", ("2",)),
        ("Who?", None),
    ]
    assert messages[-1].meta == {"quote": "Before I joined..."}


def test_zoom_chat_saved_from_the_client(load):
    text = """2024-05-02 10:00:00 From Back to Basics to Everyone:
\tFirst line
\t10:30 second line
\tRaj, Kim:👍

2024-05-02 10:01:00 From Raj To Kim (Direct Message):
\tReplying to "First line 10:30 s...":
\t@Back to Basics yes
2024-05-02 10:02:00\t From  Kim : on one line
"""
    messages = load(text)
    assert fields(messages, "author text reply_to meta") == [
        ("Back to Basics", "First line\n10:30 second line", None, {"reactions": ["Raj, Kim:👍"]}),
        ("Raj", "@Back to Basics yes", ("0",), {"to": "Kim (Direct Message)"}),
        ("Kim", "on one line", None, {}),
    ]
    assert (messages[1].time, messages[1].mentions) == ("2024-05-02T10:01:00", ("Back to Basics",))


def test_a_heading_in_a_turn_is_text_and_a_devices_name_a_speaker(load):
    assert fields(load("Ann: do this\nStep 1: stir\nBo: ok\nAnn: good\n"), "author") == [
        "Ann",
        "Bo",
        "Ann",
    ]
    cues = srt("Ann: hi", "bob's iPhone 12: hello", "Ann: so", "one thing helped: rest")
    assert fields(load(cues), "author") == ["Ann", "bob's iPhone 12", "Ann", None]


def test_a_transcript_with_too_little_evidence_is_read_as_the_refusal_advises(load):
    with pytest.raises(ReplyGraphError, match="say --input-format transcript"):
        load("ann: hi\nbo: ho\n")
    assert fields(load("ann: hi\nbo: ho\n", input_format="transcript"), "author") == ["ann", "bo"]


def test_an_indented_line_continues_a_turn(load):
    text = "Ann: I get\n\tremote: denied\n\tremote: gone\nBo: odd\nAnn: yes\n"
    assert fields(load(text), "author") == ["Ann", "Bo", "Ann"]


@pytest.mark.parametrize(
    "header",
    [
        " De Ana a Secas a Todos:\n\t",
        " De  Ana a Secas  à  Tout le monde:\n\t",
        " Von Ana a Secas an Alle : ",
        " 開始 Ana a Secas 終了 皆様 : ",
        " 来自 Ana a Secas 对 所有人：\n\t",
        "\t Feladó  Ana a Secas : ",
        " Ana a Secas:\t",
    ],
)
def test_zoom_chat_in_other_languages_and_layouts(load, header):
    (message,) = load(f"10:00:00{header}look\n\tfatal: no\n")
    assert (message.author, message.time) == ("Ana a Secas", "10:00:00")
    assert (message.text, message.meta) == ("look\nfatal: no", {})


def test_zoom_replies_and_reactions_in_other_languages(load):
    posts = [
        "¿Quién tiene la llave del taller?",
        'Se ha reaccionado a "¿Quién tiene la ll..." con 👍',
        'Respondiendo a "¿Quién tiene la ll..."\n\nYo',
        '"¿Quién tiene la ll..." に返信\n\n私です',
    ]
    messages = load("".join(f"00:01:0{n}\tAna:\t{post}\n" for n, post in enumerate(posts)))
    assert fields(messages[1:], "text reply_to") == [("Yo", ("0",)), ("私です", ("0",))]


def test_a_name_that_begins_like_zooms_word_for_from_is_a_name(load):
    text = "10:00:00 Van Dam: hi\n10:00:05 Bo: ho\n10:00:09 Van Dam: so\n"
    assert fields(load(text), "author") == ["Van Dam", "Bo", "Van Dam"]


@pytest.mark.parametrize(
    ("header", "everyone"),
    [
        (" {} 对 {}:\n\t", "所有人"),
        ("从 {} 发给 {} : ", "所有人"),
        ("시작 {} 대상 {}:\n\t", "모든 사람"),
        ("Gönderen {} Alıcı {} : ", "Herkes"),
        ("Feladó {} címzett {}:\n\t", "Minden résztvevő"),
    ],
)
def test_the_words_that_zooms_headers_share_show_where_the_name_is(load, header, everyone):
    posts = [("Ann Bell", everyone), ("Bo", everyone), ("Ann Bell", "Bo")]
    messages = load("".join(f"10:00:00 {header.format(*names)}hi\n" for names in posts))
    assert fields(messages, "author text meta") == [
        ("Ann Bell", "hi", {}),
        ("Bo", "hi", {}),
        ("Ann Bell", "hi", {"to": "Bo"}),
    ]


def test_a_heading_on_a_cues_second_line_is_no_speaker(load):
    cues = srt("Ann: hi\nNote: bring rope", "Bo: ok", "Ann: good")
    assert fields(load(cues), "author") == ["Ann", "Bo", "Ann"]


def test_a_daily_log_is_not_taken_for_a_recording(load):
    with pytest.raises(ReplyGraphError, match="not a format"):
        load("[10:00:00] ann: a\n[10:00:01] bo: b\n[10:00:02] ann: c\n", "club-2024-01-31.log")


def test_a_name_in_zoom_can_hold_a_colon(load):
    chat = "10:00:00 De Ana a Todos:\n\thola\n10:00:09 De Sala 2: Bo a Todos:\n\tbuenas\n"
    assert fields(load(chat), "author text") == [("Ana", "hola"), ("Sala 2: Bo", "buenas")]
