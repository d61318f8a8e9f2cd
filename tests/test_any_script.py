import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from replygraph import Message
from replygraph.arrays import Sample
from replygraph.encoders import TokenTable
from replygraph.models.soft_ancestor.featurizer import centred_on_channel
from replygraph.models.transcript import transcribe
from replygraph.text.mentions import Naming, find_mentions
from replygraph.text.normalize import folded
from replygraph.text.subwords import Subwords
from replygraph.text.tokenize import Vocabulary


def named(author, text, others=()):
    messages = [Message(author=name, text="?") for name in (author, *others)]
    return find_mentions([*messages, Message(author="bo", text=text)], any_script=True).named[-1]


@pytest.mark.parametrize(
    ("author", "text", "naming"),
    [
        ("José", "jose: mira esto", Naming.ADDRESS),
        ("Jose", "¿José, vienes hoy?", Naming.ADDRESS),
        ("Jose\u0301", "@José hola", Naming.ADDRESS),
        ("Łukasz", "lukasz, zobacz", Naming.ADDRESS),
        ("İpek", "ipek: bak", Naming.ADDRESS),
        ("Nora Quist", "I think Nora has the key", Naming.IN_TEXT),
        ("Nora Quist", "@\u2068Nora Quist\u2069 do you have it", Naming.ADDRESS),
        ("Will Amos", "I think it will rain all day", None),
        ("Will Amos", "Will this work on a Mac?", Naming.ROUGHLY),
        ("Will Amos", "Will, does this work?", Naming.ADDRESS),
        ("Nan Ito", "it gives NaN in every cell", None),
        ("Speaker 10", "it takes 10 minutes at least", None),
        ("Anna :: dev", "is it down ? really ... again", None),
        ("Артём", "артем, привет", Naming.ADDRESS),
        ("Маша Орлова", "надо спросить у Маши про это", Naming.IN_TEXT),
        ("Маша Орлова", "надо купить новую машину для этого", None),
        ("Ivan Petrov", "Иван, посмотри", Naming.ROUGH_ADDRESS),
        ("Γιώργος", "Γιώργο, έλα", Naming.ADDRESS),
        ("أحمد سالم", "احمد، هل وصلت؟", Naming.ADDRESS),
        ("أحمد سالم", "شكرا يا أَحْمَد على المساعدة", Naming.IN_TEXT),
        ("张伟", "@张伟你明天来吗", Naming.ADDRESS),
        ("王小明", "我觉得小明说得对", Naming.IN_TEXT),
        ("田中 花子", "田中さん、ありがとう", Naming.ADDRESS),
        ("山本太郎", "それは山本さんが知っています", Naming.IN_TEXT),
        ("kenji", "それはkenjiさんの案です", Naming.IN_TEXT),
        ("kenji", "＠ｋｅｎｊｉ　どうですか", Naming.ADDRESS),
        ("김민수", "민수야 내일 와?", Naming.ADDRESS),
        ("สมชาย", "ขอบคุณสมชายมากครับ", Naming.IN_TEXT),
        ("राहुल", "राहुल, कल मिलते हैं", Naming.ADDRESS),
        ("张伟", "明天天气很好", None),
    ],
)
def test_names_are_found_in_any_script(author, text, naming):
    assert named(author, text).get(0) == naming


def test_a_stated_mention_finds_a_name_with_an_accent():
    messages = [Message(author="José", text="?"), Message(author="bo", text="", mentions=["José"])]
    assert find_mentions(messages, any_script=True).named[1] == {0: Naming.ADDRESS}


def test_hiding_a_name_leaves_a_quotation_on_its_line():
    texts = ["it is down", "> it is down\nann: it works", "ann: it works"]
    authors = ["ann", "bo", "bo"]
    transcript = transcribe(
        [Message(author=a, text=t) for a, t in zip(authors, texts, strict=True)]
    )
    assert [transcript.without_names(row).strip() for row in (1, 2)] == [texts[1], "it works"]


def test_a_first_name_is_whoever_of_that_name_wrote_last():
    assert named("Nora Quist", "Nora, look", others=["Nora Berg"]) == {1: Naming.ADDRESS}
    assert named("Nora Quist", "@Nora Quist look", others=["Nora Berg"]) == {0: Naming.ADDRESS}


@pytest.mark.parametrize(
    ("text", "related", "unrelated"),
    [
        ("la réunion est annulée", "quelle REUNION", "le train est en retard"),
        ("принтер опять сломался", "какой принтер", "пойдем обедать"),
        ("الطابعة لا تعمل", "أي الطَّابعه", "نذهب للغداء"),
        ("打印机又坏了", "哪台打印机", "我们去吃饭了"),
        ("プリンターが壊れました", "どのプリンター", "昼ご飯に行こう"),
        ("เครื่องพิมพ์เสียอีกแล้ว", "เครื่องพิมพ์ไหน", "ไปกินข้าวกัน"),
        ("प्रिंटर खराब है", "कौन सा प्रिंटर", "खाना खाने चलें"),
    ],
)
def test_shared_words_and_subjects_show_in_any_script(text, related, unrelated, table):
    texts = (text, related, unrelated)
    transcript = transcribe([Message(text=each) for each in texts], any_script=True)
    overlap, rows = transcript.overlap_vectors(Vocabulary([])), transcript.rows
    embeddings = table.encode(texts)[:, 0]
    products = [overlap[name].products(rows, rows) for name in ("words", "trigrams")]
    for similarity in (*products, embeddings @ embeddings.T):
        assert similarity[0, 1] > similarity[0, 2]


def test_segmented_chinese_reads_as_it_is_typed():
    texts = ["明天 可以 吃 药 吗 ? 好 , 谢谢", "明天可以吃药吗？ 好，谢谢"]
    first, second = transcribe([Message(text=t) for t in texts], any_script=True).texts
    assert first.masked == second.masked


def test_folding_keeps_syllables_whole():
    assert folded("Ça Va 한국") == "ca va 한국"


@given(st.lists(st.tuples(st.text(max_size=6), st.text(max_size=20)), min_size=1, max_size=4))
def test_any_names_and_texts_can_be_read(lines):
    messages = [Message(author=author, text=f"{author}{text}") for author, text in lines]
    assert len(transcribe(messages, any_script=True).words) == len(lines)


@pytest.fixture(scope="module")
def table(fast):
    return fast.featurizer.table


@pytest.mark.parametrize(
    "translation", ["mi perro está enfermo", "моя собака заболела", "كلبي مريض", "我的狗生病了"]
)
def test_a_translation_is_nearer_than_another_subject(table, translation):
    embeddings = table.encode([translation, "my dog is sick", "the train leaves at noon"])[:, 0]
    assert embeddings[0] @ embeddings[1] > embeddings[0] @ embeddings[2]


def test_an_empty_text_is_like_nothing(table):
    embeddings = centred_on_channel(
        table.encode(["", "lunch at noon", " "])[:, 0], Sample(np.zeros(3, int), np.full(3, 3))
    )
    assert not embeddings[[0, 2]].any()
    assert np.linalg.norm(embeddings[1]) == pytest.approx(1)


def test_half_a_byte_keeps_a_vectors_direction():
    vectors = np.random.default_rng(0).normal(size=(20, 96))
    levels = TokenTable.quantize(vectors, np.ones(20))["levels"]
    restored = np.hstack([levels >> 4, levels & 15]) - 7.5
    assert min(np.corrcoef(*pair)[0, 1] for pair in zip(vectors, restored, strict=True)) > 0.98


@pytest.mark.parametrize(
    "text",
    [
        "Printer's \u200bdown\x01  again 👩\u200d🔧 ﬁx ½",
        "打印机又坏了",
        "где взять\nключ?",
        "e\u0301 𓀀𓀀 x",
    ],
)
def test_sentencepiece_gives_the_ids_that_the_tokenizers_library_gives(table, text):
    expected = Tokenizer.from_str(table.tokenizer.decode()).encode(text).ids
    assert Subwords(table.tokenizer, 128).ids([text]) == [expected]


@settings(max_examples=12)
@given(st.lists(st.text(max_size=40), max_size=20))
@example(["<unk> \u2581x", "", " ", "half \ud83d", "word " * 40])
def test_a_text_has_the_same_subwords_alone_as_among_others(table, texts):
    subwords = Subwords(table.tokenizer, 16)
    together = subwords.ids(texts)
    assert together == [subwords.ids([text])[0] for text in texts]
    assert all(1 <= len(ids) <= 16 for ids in together)


def test_a_tokenizer_that_does_more_than_sentencepiece_keeps_doing_it(table):
    stored = json.loads(table.tokenizer) | {"normalizer": {"type": "Lowercase"}}
    upper, lower = Subwords(json.dumps(stored).encode(), 16).ids(["PRINTER", "printer"])
    assert upper == lower
