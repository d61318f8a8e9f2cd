import pytest
from helpers import Folder, fields

from replygraph import ReplyGraphError


@pytest.mark.parametrize(
    ("header", "time"),
    [
        ("9/21/24, 4:05\u202fPM - ", "16:05:00"),
        ("9/21/24, 12:05 AM - ", "00:05:00"),
        ("21/09/2024, 12:05 pm - ", "12:05:00"),
        ("2024-09-21, 4:05 p.m. - ", "16:05:00"),
        ("21/9/2024 4:05\u2009p.\xa0m. - ", "16:05:00"),
        ("21-09-2024 16:05 - ", "16:05:00"),
        ("21/09/24 16.05 - ", "16:05:00"),
        ("21.9.2024 klo 16.05 - ", "16:05:00"),
        ("21.09.24 à 16:05 - ", "16:05:00"),
        ("2024-09-21 16 h 05 - ", "16:05:00"),
        ("2024. 09. 21. 16:05 - ", "16:05:00"),
        ("21.09.24, 4:05 nachm. - ", "16:05:00"),
        ("21.09.24, 11:05 nachts - ", "23:05:00"),
        ("2024/9/21 下午4:05 - ", "16:05:00"),
        ("2024/9/21 凌晨12:05 - ", "00:05:00"),
        ("2024/9/21 中午12:05 - ", "12:05:00"),
        ("2024/09/21 4:05 午後 - ", "16:05:00"),
        ("24. 9. 21. 오후 4:05 - ", "16:05:00"),
        ("٢١\u200f/٩\u200f/٢٠٢٤، ٤:٠٥ م - ", "16:05:00"),
        ("۱۴۰۳/۶/۳۱, ۱۶:۰۵ - ", "16:05:00"),
        ("21/9/67 16:05 - ", "16:05:00"),
        ("[21/9/2567 16:05:33] ", "16:05:33"),
        ("[21/09/2024, 16:05:33] ", "16:05:33"),
        ("[9/21/24, 4:05:33\u202fPM] ", "16:05:33"),
        ("[16:05:33, 21/09/2024] ", "16:05:33"),
        ("21.09.24 16:05:33: ", "16:05:33"),
        ("21/09/24, 24:05 - ", "00:05:00"),
    ],
)
def test_each_locale_gives_the_same_message(load, caplog, header, time):
    (message,) = load(f"{header}Ann - Bakery: at 9: sharp\n")
    assert (message.author, message.text) == ("Ann - Bakery", "at 9: sharp")
    assert message.time == f"2024-09-21T{time}"
    assert not caplog.text


def on_days(*days):
    return "".join(f"{day}, 10:00 - Ann: hi\n" for day in days)


@pytest.mark.parametrize(
    ("days", "first"),
    [
        (["03/04/24", "13/04/24"], "2024-04-03"),
        (["03/04/24", "03/13/24"], "2024-03-04"),
        (["11/01/24", "02/02/24"], "2024-01-11"),  # or else time would run backwards
        (["01/11/24", "02/02/24"], "2024-01-11"),
        (["05/05/24"], "2024-05-05"),
        (["05/05/24", "05/05/25"], "2024-05-05"),
        (["24/12/30", "25/01/02"], "2024-12-30"),
    ],
)
def test_the_order_of_day_and_month_is_settled_by_the_whole_file(load, caplog, days, first):
    assert load(on_days(*days))[0].time == f"{first}T10:00:00"
    assert not caplog.text


def test_where_both_orders_fit_the_guess_is_told_and_an_option_settles_it(load, caplog):
    chat = on_days("06/01/24", "06/02/24")
    assert load(chat, date_order="dmy")[0].time == "2024-01-06T10:00:00"
    assert not caplog.text
    assert load(chat)[0].time == "2024-06-01T10:00:00"
    assert "line 1: the order of day and month is a guess" in caplog.text
    assert "--date-order" in caplog.text


def test_an_order_that_cannot_be_is_refused(load):
    with pytest.raises(ReplyGraphError, match="line 2: the date 13/04/24 is not month/day/year"):
        load(on_days("03/04/24", "13/04/24"), date_order="mdy")


def test_a_line_without_a_whole_header_continues_the_message(load):
    more = ["", "14.11.23 is off", "15.11.23 - finals: all", "16.11.23 18:00: bar", "[a] b: c"]
    more += ["17.11.23 um 18:00 - Cup: all", "45.45.23, 10:00 - Bo: no date"]
    messages = load("\n".join(["13.11.23, 10:00 - Ann: dates:", *more]))
    assert fields(messages, "text") == ["\n".join(["dates:", *more])]


@pytest.mark.parametrize(
    "notice",
    [
        "Ann added you",
        'Ann created group "Shed: keys"',
        'Ann changed the group name from "a" to "b: c"',
        "Ann hat die Gruppe „Plan: Mai“ erstellt",
        "你创建了群组“周末: 计划”",
        "Ann a créé le groupe « Plan : mai »",
    ],
)
def test_an_android_notice_has_no_author_whatever_it_quotes(load, notice):
    messages = load(f'13/01/24, 10:00 - {notice}\n13/01/24, 10:01 - Bo "B" O\'Day: I left: bye\n')
    assert (messages[0].kind, messages[0].text) == ("system", notice)
    assert fields(messages, "author text") == [('Bo "B" O\'Day', "I left: bye")]


def test_ios_notices_are_told_from_posts_by_their_marks(load):
    lines = [
        "[13/01/24, 10:00:00] Choir: \u200eAnn t’a ajouté",
        "\u200e[13/01/24, 10:01:00] Ann: \u200eimage absente",
        "[13/01/24, 10:02:00] Ann: \u200eThis message was deleted.",
        "[13/01/24, 10:03:00] Ann: \u200e<attached: 0003-PHOTO.jpg>",
        "[13/01/24, 10:04:00] Ann:",
        "[13/01/24, 10:05:00] Ann: at six \u200e<Tämä viesti on muokattu>",
    ]
    messages = load("\r\n".join(lines))
    assert fields(messages, "text") == [
        "image absente",
        "This message was deleted.",
        "<attached: 0003-PHOTO.jpg>",
        "",
        "at six",
    ]
    assert messages[-1].meta == {"edited": True}


def test_mentions_by_number_and_by_name_find_their_authors(load):
    lines = [
        "\u202a+44\xa07700\xa0900123\u202c: hi",
        "~\u202fBram: hello",
        "Bram: another Bram",
        "Ann: @447700900123 and @\u2068~\u202fBram\u2069, not a@b.org",
    ]
    messages = load("".join(f"[13/01/24, 10:00:00] {line}\n" for line in lines))
    assert fields(messages, "author author_id")[:3] == [
        ("+44 7700 900123", None),
        ("Bram", "~Bram"),
        ("Bram", None),
    ]
    assert messages[3].mentions == ("~Bram", "+44 7700 900123")
    assert messages[3].text == "@447700900123 and @~\u202fBram, not a@b.org"


def test_a_word_for_half_a_day_that_is_not_known_is_told(load, caplog):
    assert fields(load("13/01/24, 4:05 xy - Ann: hi\n"), "text") == ["hi"]
    assert "'xy' beside the time is unknown" in caplog.text


def test_each_zip_is_a_channel_and_its_attachments_are_no_chats(load, caplog):
    chat, table = on_days("13/01/24"), "author,text\nbo,not of this chat\n"
    ios = Folder({"_chat.txt": chat, "00000002-list.csv": table, "a.jpg": b"\xff\xd8"}).zipped()
    android = Folder({"WhatsApp Chat with Bo.txt": chat, "list.csv": table}).zipped()
    zips = {"a/Choir.zip": ios, "b/Choir.zip": ios, "WhatsApp Chat with Bo.zip": android}
    channels = fields(load(Folder(zips), "all"), "channel")
    assert channels == ["WhatsApp Chat with Bo", "a/Choir", "b/Choir"]
    assert not caplog.text


@pytest.mark.parametrize("level", ["", "INFO: "])
def test_the_log_of_a_program_is_no_chat(load, level):
    with pytest.raises(ReplyGraphError, match="not a format"):
        load(f"2024-01-31 21:04:05 - {level}started\n2024-01-31 21:04:09 - {level}stopped\n")


@pytest.mark.parametrize(
    "pasted",
    [
        "send your name, comment, date",
        "see" + "\n12:00 <bob> hi" * 12,
        "see" + '\n{"text": "hi"}' * 12,
        "see\n[25/12/23, 10:00:00] Cat: from another phone",
    ],
)
def test_what_is_pasted_into_a_message_stays_text(load, pasted):
    messages = load(f"1/12/24, 10:00 - Ann: {pasted}\n1/13/24, 10:00 - Bo: ok\n")
    assert fields(messages, "author text") == [("Ann", pasted), ("Bo", "ok")]
    assert messages[0].time == "2024-01-12T10:00:00"


def test_ios_notices_with_colons_and_addresses_and_polls_in_any_language(load):
    lines = [
        "Trip: Rome: \u200eAnn added you",
        "Ann: \u200eAnn changed the description to https://a.org",
        "Ann: \u200eUMFRAGE:\nWann?",
        "Ann: \u200eStandort: https://maps.example.org",
        "Tom 6'2\": note: \u200e<This message was edited>",
    ]
    chat = "".join(f"[13/01/24, 10:00:00] {line}\r\n" for line in lines)
    messages = load(Folder({"WhatsApp Chat - Trip/_chat.txt": chat}), "all")
    assert [message.kind for message in messages] == ["system"] * 2 + ["message"] * 3
    assert (messages[0].author, messages[0].channel) == ("Trip: Rome", "WhatsApp Chat - Trip")
    assert (messages[-1].author, messages[-1].text) == ("Tom 6'2\"", "note:")


ENCRYPTED = (
    "Viestit ja puhelut ovat täysin salattuja. Kukaan tämän keskustelun ulkopuolella: "
    "edes WhatsApp, ei voi lukea niitä."
)


def test_a_text_that_only_begins_like_a_notice_is_a_message(load):
    lines = [
        f"Choir: \u200e{ENCRYPTED}",
        "Choir: \u200eSinut lisättiin",
        "Ann: \u200eAnn vaihtoi ryhmän kuvan",
        "Ann: \u200eMissed voice call",
        "Ann: \u200eAnn’s Café (2 Mill Lane): https://foursquare.com/v/1",
        "Bo: \u200epasted from elsewhere",
    ]
    messages = load("".join(f"[13/01/24, 10:00:00] {line}\r\n" for line in lines))
    assert [message.kind for message in messages] == ["system"] * 4 + ["message"] * 2


@pytest.mark.parametrize(
    "notice",
    [
        f"[13/01/24, 10:00:00] Ann: \u200e{ENCRYPTED}",
        f"\u200e[13/01/24, 10:00:00] Ann: \u200e{ENCRYPTED}",
        f"[13/01/24, 10:00:00] Ann: \u200f{ENCRYPTED}",
        "[13/01/24, 10:00:00] Ann: Les messages et les appels sont chiffrés de bout en bout. "
        "Aucun tiers ne peut les lire.",
        f"13/01/24, 10:00 - {ENCRYPTED}",
    ],
)
def test_the_notice_about_encryption_is_a_system_line_in_any_language(load, notice):
    post = "[13/01/24, 10:01:00] " if "]" in notice else "13/01/24, 10:01 - "
    assert [m.kind for m in load(f"{notice}\n{post}Ann: hi\n")] == ["system", "message"]


@pytest.mark.parametrize("at", ["\n", "\n\u200e", "] ", "Bo", "ho"])
def test_a_stray_byte_order_mark_does_no_harm(load, at):
    chat = "[13/01/24, 10:00:00] Ann: hi\n\u200e[13/01/24, 10:01:00] Bo: ho\n"
    assert load(chat.replace(at, at + "\ufeff")) == load(chat) == load(chat.replace("\n", "\ufeff"))


def test_with_no_first_notice_a_group_is_still_told_from_someone_who_wrote_once(load):
    lines = ["Ann: hi", "Ann: so", "Choir: \u200eAnn poistui", "Bo: \u200epasted from elsewhere"]
    messages = load("".join(f"[13/01/24, 10:00:00] {line}\r\n" for line in lines))
    assert fields(messages, "author") == ["Ann", "Ann", "Bo"]


UNNAMED = (
    "Üzenetei és hívásai védve vannak. Csak a csevegés résztvevői olvashatják és hallgathatják."
)
GREEK = "Τα μηνύματα και οι κλήσεις κρυπτογραφούνται από άκρο σε άκρο."


@pytest.mark.parametrize(
    "lines",
    [
        [f"\u200e[T] Bo: \u200e{UNNAMED}"],
        ["[T] Bo: \u200eBo egy névjegy.", f"[T] Bo: \u200e{UNNAMED}"],
        ["[T] Bo: \u200e訊息經端對端加密。"],
        ["[T] Bo: hi", f"[T] Bo: \u200e{GREEK}"],
        [f"T - {UNNAMED} Részletek: itt"],
        ["T - メッセージと通話は暗号化されています。参加者だけが読めます。詳細: タップ"],
    ],
)
def test_the_notice_about_encryption_needs_no_known_wording_or_place(load, lines):
    last = "T - Bo: ho" if lines[0][0] == "T" else "[T] Bo: ho"
    chat = "".join(line.replace("T", "13/01/24, 10:00", 1) + "\n" for line in [*lines, last])
    assert [message.kind for message in load(chat)][-2:] == ["system", "message"]


@pytest.mark.parametrize(
    "text",
    [
        "Bo’s Bar (1 Mill Lane\nExampleton): https://foursquare.com/v/1",
        "Bo here, is this your new phone?",
        "You left your hat here",
        "The description in the script says that we should all bring our lunch and a warm coat.",
        "I read that WhatsApp will stop working on all of the older phones from next month onwards",
    ],
)
def test_a_marked_text_that_names_its_author_or_the_app_can_be_a_message(load, text):
    chat = f"[13/01/24, 10:00:00] Ann: hi\r\n[13/01/24, 10:01:00] Bo: \u200e{text}\r\n"
    assert fields(load(chat), "author text") == [("Ann", "hi"), ("Bo", text)]


def test_a_long_name_on_androids_first_line_is_no_notice(load):
    name = "Dr. Александра Константиновна Иванова"
    assert fields(load(f"13/01/24, 10:00 - {name}: Привет всем. Ключ у меня.\n"), "author") == [
        name
    ]
