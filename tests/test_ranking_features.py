import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replygraph import Message
from replygraph.encoders import ENCODERS, Encoder
from replygraph.instances import Instance
from replygraph.models.topic_discourse.extras import ExtrasSpec, Featurizer, feature_names
from replygraph.models.topic_discourse.features import (
    Bags,
    BagSpec,
    Lexicon,
    lay_out,
    related_contexts,
)
from replygraph.models.topic_discourse.train.corpus import with_variations, without_names
from replygraph.text.segment import count_words, find_words, split_sentences

LEXICON = Lexicon(["the", "?", "oven", "bread", "眼睛", "疼"], [0.5, 0.2, 0.05, 0.01, 0.01, 0.01])


def features(instance):
    spec = ExtrasSpec(features=feature_names(["position", "overlap", "wording"]), known_words=6)
    table = Featurizer(LEXICON, spec, None).featurize(instance).features[1:]
    return dict(zip(spec.features, table.T.tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Don’t BAKE it: see https://example.org/a?b",
            ["don't", "bake", "it", ":", "see", "<url>"],
        ),
        ("眼睛疼吗？", ["眼睛", "疼", "吗", "?"]),
        ("眼 睛 疼 吗 ?", ["眼睛", "疼", "吗", "?"]),
        ("做CT了", ["做", "ct", "了"]),
        ("हिंदी में café", ["हिंदी", "में", "café"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert LEXICON.split(text) == words


@given(st.text())
def test_the_spans_of_words_are_in_order_and_leave_out_only_spaces(text):
    spans = list(find_words(text, LEXICON.ids))
    edges = [0, *(edge for span in spans for edge in span[1:]), len(text)]
    assert edges == sorted(edges)
    assert all(not text[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True))
    assert all(span.word for span in spans)


def test_words_are_learned_from_text_without_spaces():
    before, after = "我你他她它们这那", "很不也都还就才又"
    texts = [f"{a}的{word}{b}好了" for word in ("眼睛", "医院") for a in before for b in after]
    texts += ["私はパソコンを買った"] * 5
    assert {"パソコン", "眼睛", "医院"} <= {w[-4:].lstrip("的") for w in count_words(texts, 5)}


def test_a_name_is_no_word_unless_it_is_said_far_more_than_it_writes():
    counts = count_words(["ann: ubuntu ubuntu ubuntu ubuntu boots"], 1)
    assert set(without_names(counts, {"Ann": 1, "ubuntu": 1})) == {":", "ubuntu", "boots"}


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee left the U.S. in May, e.g. by train.", 'She said "no!"', "Why... did she?"],
        ["It costs 3.50 at example.org.", "**Really.**", "yes"],
        ["你好。", "疼吗？", "不疼"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_function_words_go_to_the_roles_and_the_rest_to_the_topics():
    bags = Bags(LEXICON, BagSpec(idf_weighting=True, function_words=1))
    counts = bags.counts(["the oven, the bread?", "unknown"])
    assert counts.toarray().tolist() == [[2, 1, 1, 1, 0, 0], [0] * 6]
    topic, role = (each.toarray() for each in (bags.for_topics(counts), bags.for_roles(counts)))
    assert [np.flatnonzero(each[0]).tolist() for each in (topic, role)] == [[2, 3], [0, 1]]
    assert topic[0, 3] > topic[0, 2]
    assert np.linalg.norm(topic, axis=1) == pytest.approx([1, 0])


def test_a_messages_context_has_its_subject_and_its_people_but_no_bystanders():
    lines = [("ann", "my oven broke"), ("bo", "fresh bread"), ("cy", "ann: oh no"), ("di", "oven?")]
    messages = [Message(author=author, text=text) for author, text in lines]
    bags = Bags(LEXICON, BagSpec(idf_weighting=True, function_words=1))
    contexts = list(related_contexts(messages, bags))
    assert contexts[:2] == ["my oven broke\nann: oh no\noven?", "fresh bread"]


def test_a_recurring_response_is_placed_after_its_candidates():
    context = "is it on?\nyes\nis it hot?\nis it clean?\nyes\nbye\nyes"
    candidates = ("is it on?", "is it hot?", "is it clean?")
    layout = lay_out(
        Instance(
            response="yes",
            candidates=candidates,
            response_context=context,
            candidate_context=context,
        )
    )
    assert layout.response_place == range(4, 5)
    assert [place.start for place in layout.candidate_places] == [0, 2, 3]


def test_the_features_see_paragraphs_and_the_rest_of_a_reply():
    found = features(
        Instance(
            response="Not true.",
            candidates=("Ovens are dear.", "Bread is cheap.", "Absent."),
            response_context="Hello.\n\nNot true. My bread cost a fortune.",
            candidate_context="Ovens are dear. Bread is cheap.\n\nSo there.",
        )
    )
    assert found["position/candidate_found"] == [1, 1, 0]
    assert found["position/candidate_ends_line"] == [0, 1, 0]
    assert found["overlap/stems:text:text"] == [0, 0, 0]
    assert np.sign(found["overlap/stems:tail:text"]).tolist() == [0, 1, 0]


def test_the_features_do_not_tell_how_far_a_far_candidate_is():
    def of(distance):
        context = "\n".join(["far", *["other"] * distance, "near", "reply"])
        contexts = {"response_context": context, "candidate_context": context}
        found = features(Instance(response="reply", candidates=("far", "near"), **contexts))
        return {name: values for name, values in found.items() if name.startswith("position/")}

    assert of(6) == of(40)


def test_spaces_and_full_width_marks_do_not_change_the_features_of_chinese():
    def of(*lines):
        contexts = dict.fromkeys(("response_context", "candidate_context"), "\n".join(lines))
        return features(Instance(response=lines[2], candidates=lines[:2], **contexts))

    assert of("眼睛 疼 吗 ?", "哦 , 多久 了", "眼睛 不 疼") == of(
        "眼睛疼吗？", "哦，多久了", "眼睛不疼"
    )


@given(st.lists(st.text(max_size=12), min_size=4, max_size=6), st.booleans())
def test_every_feature_is_finite_for_any_text(texts, shared):
    context = "\n".join(texts)
    instance = Instance(
        response=texts[-1],
        candidates=tuple(texts[:-1]),
        response_context=context,
        candidate_context=context if shared else " ".join(texts[1:]),
    )
    assert np.isfinite(list(features(instance).values())).all()


@pytest.mark.usefixtures("default")
def test_the_features_of_meaning_see_a_paraphrase_and_keep_their_values():
    names = ("cosine", "response_aligned", "candidate_aligned", "best_aligned")
    spec = ExtrasSpec(features=tuple(f"meaning/{name}:text:text" for name in names), known_words=0)
    candidates = ("The automobile stopped working.", "Bread is cheap.")
    instance = Instance(response="My car broke down.", candidates=candidates)
    found = (
        Featurizer(LEXICON, spec, Encoder.from_hub(ENCODERS["minilm"]))
        .featurize(instance)
        .features[1:]
    )
    expected = [[0.62, 0.52, 0.55, 0.63], [0.11, 0.13, 0.12, 0.16]]
    np.testing.assert_allclose(found, expected, atol=0.04)  # int8 sums differ between CPUs


def test_varied_copies_have_no_contexts_and_keep_their_answers():
    instances = [
        Instance(
            response=f"about subject{n}",
            candidates=("hello", f"subject{n} ?"),
            answer=1,
            response_context="context",
        )
        for n in range(200)
    ]
    copies = with_variations(instances, LEXICON)[200:]
    assert {copy.response_context for copy in copies} == {""}
    assert {copy.answer for copy in copies} > {0, 1}
    assert all(c.candidates[c.answer] == f"{c.response.split()[1]} ?" for c in copies)
