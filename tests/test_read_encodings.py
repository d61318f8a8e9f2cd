"""Files that are not UTF-8: what is read from them, and what is said about it."""

import io
import subprocess
import sys

import pytest
from helpers import Folder, fields, save

import replygraph


def chat(encoding, *rows):
    return encoding, "|".join(rows).split("|")


CHATS = {
    "French": chat(
        "cp1252",
        "Salut, ça va ?|Oui, très bien, et toi ?|On se voit à midi au café ?",
        "Désolé, je suis déjà parti|C’est où, la réunion ?|« À côté de l’hôtel », dit-il…",
        "Ça coûte 5 €|J'ai créé le dossier cet été|Merci à tous, à bientôt",
        "Ma sœur arrive à Noël|voilà|ÉNORME",
    ),
    "German": chat(
        "cp1252",
        "Schönen guten Morgen!|Wer hat den Schlüssel für die Tür?",
        "Ich komme später, der Zug fällt aus",
        "Viele Grüße aus München|Die Größe passt nicht|„Natürlich“ – gern geschehen",
        "Können wir morgen darüber reden?|Tschüß|Das wäre völlig überflüssig",
        "Draußen sind es 30°C|Übrigens: Äpfel und Öl fehlen|süß",
    ),
    "Spanish": chat(
        "cp1252",
        "¿Qué tal estás?|¡Muy bien, gracias!|Mañana no puedo, tengo reunión",
        "Sí|¿Dónde está el baño?|El niño cumple años el sábado",
        "Llegaré más tarde, perdón|¡¡¡Felicidades!!!|Aún no sé cuándo",
        "Vivo en el 3º, puerta 2ª|Él también vendrá|adiós",
    ),
    "Portuguese": chat(
        "cp1252",
        "Olá, tudo bem?|Não sei, você viu a informação?|A reunião é amanhã às três",
        "é|Obrigado pela atenção|Já estou em São Paulo",
        "As opções estão aí|Parabéns!|Até à próxima",
        "Só um minuto|NÃO|coração",
    ),
    "Nordic": chat(
        "cp1252",
        "Hej, hur mår du?|Jag är på väg|Vi ses på lördag",
        "Tack så mycket|Kan någon öppna dörren?|Hyvää päivää",
        "Jeg kører i morgen, så vi ses|Þetta er mjög gott|Blåbærsyltetøy",
        "Älä välitä",
    ),
    "English": chat(
        "cp1252",
        "the café server still runs|it’s fine, I don’t mind|that costs £5",
        "“quoted” text – and a dash|wait… what?|a naïve résumé",
        "it is 20° outside|© 2024 Acme™|½ a cup, ±5 µm",
        "I´m here|5 €|• first point",
    ),
    "Russian": chat(
        "cp1251",
        "Привет, как дела?|Всё хорошо, спасибо|Кто знает, где ключи от офиса?",
        "Я буду через десять минут|да|Встречаемся завтра в шесть",
        "Не могу установить драйвер на Ubuntu|Попробуй перезагрузить компьютер|привет",
        "Отлично, договорились!|Скинь ссылку, пожалуйста|Уже еду",
    ),
    "Ukrainian": chat(
        "cp1251",
        "Привіт, як справи?|Дякую, все добре|Хто знає, де ключі?",
        "Я буду за десять хвилин|так|Зустрічаємося завтра о шостій",
        "Її ще немає|Спробуй ще раз",
    ),
    "Japanese": chat(
        "cp932",
        "おはようございます|今日の会議は何時からですか？|三時からです。よろしくお願いします",
        "了解|資料をメールで送りました|ありがとうございます！",
        "すみません、少し遅れます|サーバーが落ちているみたいです|はい",
        "明日の予定を確認してください|Ubuntuのインストールができません|お疲れ様でした",
    ),
    "Chinese": chat(
        "gb18030",
        "大家好|今天的会议几点开始？|下午三点，在二楼会议室",
        "好的|我已经把文件发给你了|谢谢你的帮助！",
        "不好意思，我会晚一点到|服务器好像出问题了|你试试重新启动",
        "明天有空吗？一起吃饭吧|Ubuntu怎么安装驱动？|没问题",
    ),
    "Traditional Chinese": chat(
        "cp950",
        "大家好|今天的會議幾點開始？|下午三點，在二樓會議室",
        "好的|我已經把檔案寄給你了|謝謝你的幫忙！",
        "不好意思，我會晚一點到|伺服器好像出問題了|你試試重新啟動",
        "明天有空嗎？一起吃飯吧",
    ),
    "Korean": chat(
        "cp949",
        "안녕하세요|오늘 회의는 몇 시에 시작하나요?|세 시에 시작합니다",
        "네|자료를 메일로 보냈어요|감사합니다!",
        "죄송해요, 조금 늦을 것 같아요|서버에 문제가 있는 것 같습니다|다시 시작해 보세요",
        "내일 같이 점심 먹을까요?|ㅋㅋㅋ 좋아요|수고하셨습니다",
    ),
}
WESTERN = [language for language, (encoding, _) in CHATS.items() if encoding == "cp1252"]
RUSSIAN, CHINESE = CHATS["Russian"][1], CHATS["Chinese"][1]


def log(texts):
    return "".join(f"[10:00] <ann> {text}\n" for text in texts)


def table(texts):
    return "time,author,text\r\n" + "".join(f'2024-05-13 10:00,Ann,"{text}"\r\n' for text in texts)


def json_on_one_line(texts):
    return "[" + ",".join(f'{{"author":"Ann","text":"{text}"}}' for text in texts) + "]"


def assert_guessed(caplog, encoding):
    (warning,) = caplog.messages
    assert f"it is read as {encoding}, which is a guess" in warning
    assert "--encoding" in warning


@pytest.mark.parametrize("language", CHATS)
@pytest.mark.parametrize(
    ("write", "count"), [(log, 4), (table, 4), (table, 12), (log, 300), (json_on_one_line, 3000)]
)
def test_a_chat_is_read_in_its_languages_encoding(load, caplog, language, write, count):
    encoding, texts = CHATS[language]
    texts = (texts * count)[:count]
    assert fields(load(write(texts).encode(encoding)), "text") == texts
    assert_guessed(caplog, encoding)


@pytest.mark.parametrize("language", WESTERN)
def test_a_single_western_line_is_never_taken_for_another_script(load, language):
    for text in [*CHATS[language][1], "¡¡¡¡Sí!!!! ………", "«\xa0À\xa0toi\xa0»"]:
        assert fields(load(log([text]).encode("cp1252")), "text") == [text]


@pytest.mark.parametrize("language", ["French", "Russian", "Japanese", "Chinese"])
def test_the_first_letter_outside_ascii_may_come_late_and_the_next_much_later(load, language):
    encoding, texts = CHATS[language]
    plain = ["only ASCII" * 100] * 150
    texts = [*plain, texts[0], *plain, *texts]
    assert fields(load(log(texts).encode(encoding)), "text") == texts


@pytest.mark.parametrize(("language", "text"), [("Chinese", "谢谢"), ("Ukrainian", "Ні")])
def test_a_short_line_that_is_valid_utf8_by_chance_goes_with_its_file(load, language, text):
    encoding, texts = CHATS[language]
    assert text.encode(encoding).decode("utf-8") != text
    assert fields(load(log([text, *texts]).encode(encoding)), "text") == [text, *texts]


def test_each_writer_of_a_log_may_have_an_encoding_of_their_own(load, caplog):
    parts = {"utf-8": ["naïve", "да", "確認"], "cp1251": RUSSIAN[:4]}
    content = b"".join(log(texts).encode(encoding) for encoding, texts in parts.items())
    assert fields(load(content), "text") == [text for texts in parts.values() for text in texts]
    assert_guessed(caplog, "cp1251")


@pytest.mark.parametrize("odd", ["äöüß geht", "toimiiko åäöÅÄÖ"])
@pytest.mark.parametrize(
    ("usual", "encoding"),
    [("Hyvää päivää", "cp1252"), ("it’s fine", "cp1252"), ("ok", "ascii"), ("naïve", "utf-8")],
)
def test_one_odd_western_line_changes_no_other(load, usual, encoding, odd):
    content = log([usual] * 10).encode(encoding) + log([odd]).encode("cp1252")
    assert fields(load(content), "text") == [*[usual] * 10, odd]


def test_a_few_utf8_lines_among_many_others_stay_as_they_are(load):
    content = log(RUSSIAN * 10).encode("cp1251") + log(["Привет всем", "да"]).encode()
    assert fields(load(content), "text") == [*RUSSIAN * 10, "Привет всем", "да"]


def test_a_stray_line_in_an_unknown_encoding_is_told_of(load, caplog):
    load(log(["naïve"] * 30).encode() + log(["مرحبا بالجميع"]).encode("cp1256"))
    assert "--encoding" in caplog.text


def test_a_pipe_that_stays_open_gives_what_it_has(monkeypatch):
    class Open(io.BytesIO):
        def read1(self, size):
            assert self.tell() == 0, "a real pipe would wait here"
            return super().read1(size)

    pipe = Open(log(RUSSIAN * 10).encode("cp1251"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    assert next(replygraph.read("-")).text == RUSSIAN[0]


@pytest.mark.parametrize("odd", ["a\0b", "\x02\x02\x02\x02bold"])
def test_stray_control_codes_do_not_stop_the_guess(load, caplog, odd):
    texts = fields(load(log([odd, *RUSSIAN]).encode("cp1251")), "text")
    assert texts == [odd.replace("\x02", ""), *RUSSIAN]
    assert_guessed(caplog, "cp1251")


def test_a_file_that_ends_inside_a_character_loses_only_that(load):
    content = log(CHINESE).encode("gbk")[:-2]
    assert fields(load(content), "text") == [*CHINESE[:-1], "没问\ufffd"]


@pytest.mark.parametrize(
    ("text", "encoding"), [("привет", "cp1251"), ("Dziękuję", "cp1250"), ("好的", "gbk")]
)
def test_a_named_encoding_is_used_without_a_word_and_any_guess_is_told(
    load, caplog, text, encoding
):
    content = table([text]).encode(encoding)
    assert fields(load(content, encoding=encoding), "text") == [text]
    assert not caplog.text
    load(content)
    assert "--encoding" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("named", [None, "cp1251"])
def test_unicode_that_shows_in_the_first_bytes_is_no_guess(load, caplog, encoding, named):
    assert fields(load(log(CHINESE).encode(encoding), encoding=named), "text") == CHINESE
    assert not caplog.text


def test_a_guess_is_told_once_and_not_for_a_binary_file(tmp_path, caplog):
    files = Folder({"a.log": log(RUSSIAN).encode("cp1251"), "b.bin": bytes(range(256))})
    replygraph.link(save(tmp_path, files), model="previous")
    assert caplog.text.count("--encoding") == 1


class Pipe(io.BytesIO):
    def read1(self, size):
        return super().read1(333)


@pytest.mark.parametrize("language", ["German", "Russian", "Japanese"])
def test_a_pipe_is_read_as_it_comes(monkeypatch, language):
    encoding, texts = CHATS[language]
    pipe = Pipe(log(texts * 100).encode(encoding))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    messages = replygraph.read("-")
    first = next(messages)
    assert pipe.tell() < 10_000
    assert fields([first, *messages], "text") == texts * 100


def test_utf8_does_not_import_the_detector(tmp_path):
    code = "import replygraph, sys; list(replygraph.read(sys.argv[1])); print(*sys.modules)"
    file = save(tmp_path / "a.log", log(RUSSIAN))
    assert b"charset_normalizer" not in subprocess.check_output([sys.executable, "-c", code, file])
