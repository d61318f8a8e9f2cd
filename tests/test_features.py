import numpy as np
import pytest
from helpers import chat, interleaved
from hypothesis import given
from hypothesis import strategies as st

from replygraph import Message, read
from replygraph.arrays import NEVER, Events
from replygraph.models.soft_ancestor.features import (
    Pace,
    Pairs,
    message_features,
    pair_features,
    similarity_features,
)
from replygraph.models.soft_ancestor.featurizer import available_features, choose_candidates
from replygraph.models.transcript import transcribe
from replygraph.text.mentions import Naming, find_mentions
from replygraph.text.overlap import Sparse
from replygraph.text.tokenize import Vocabulary, split_words


def featurize_pairs(messages, *, opener=False):
    transcript = transcribe(list(read(messages)), any_script=True)
    rows = transcript.rows
    unknown = np.full_like(rows, NEVER)
    candidates = choose_candidates(transcript, rows, unknown, count=8, recent=4, opener=opener)
    return transcript, candidates, features_of(Pairs(transcript, rows, candidates))


def features_of(pairs):
    similarities = pairs.similarities(pairs.transcript.overlap_vectors(Vocabulary([])))
    features = dict(pair_features(pairs, Pace(pairs.transcript)))
    return features | dict(similarity_features(pairs, similarities))


@pytest.mark.parametrize(
    ("author", "text", "naming"),
    [
        ("Marguerite", "marguerite: try this", Naming.ADDRESS),
        ("Marguerite", "MARGUERITE,try this", Naming.ADDRESS),
        ("Marguerite", "I think that Marguerite is right", Naming.IN_TEXT),
        ("Marguerite", "marg: try this", Naming.ROUGH_ADDRESS),
        ("Marguerite", "margeurite, try this", Naming.ROUGH_ADDRESS),
        ("Marguerite", "thanks marg", Naming.ROUGHLY),
        ("Marguerite", "the margin is too wide for this", None),
        ("Ana Lúcia Reis", "ask @Ana Lúcia Reis about it", Naming.ADDRESS),
        ("Дмитрий", "дмитрий, привет", Naming.ADDRESS),
        ("[ix]_", "[ix]_: yes", Naming.ADDRESS),
    ],
)
def test_names_are_found_also_shortened_and_mistyped(author, text, naming):
    mentions = find_mentions([Message(author=author, text="?"), Message(author="bo", text=text)])
    assert mentions.named[1].get(0) == naming


@pytest.mark.parametrize("any_script", [False, True])
def test_a_name_of_punctuation_alone_is_still_an_author(any_script):
    messages = [Message(author=name, text="hi") for name in ("* *", "¸", "* *")]
    assert find_mentions(messages, any_script=any_script).authors == [0, 1, 0]


def test_a_stated_mention_counts_as_an_address():
    first = Message(author="Ann", author_id="U1", text="?")
    second = Message(author="Bo", text="see above", mentions=["U1"])
    assert find_mentions([first, second]).named[1] == {0: Naming.ADDRESS}


def test_the_id_tells_authors_apart_and_unknown_authors_are_not_one_person():
    people = [("ann", "1"), ("ann", "2"), ("anne", "1"), (None, None), (None, None)]
    messages = [Message(author=name, author_id=key, text="") for name, key in people]
    assert find_mentions(messages).authors == [0, 1, 0, 2, 3]


def test_scripts_without_spaces_are_cut_into_characters():
    assert split_words("Don't 重启 GHC9 :)") == ["don't", "重", "启", "ghc9", ":)"]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 20))),
    st.integers(-1, 4),
    st.integers(0, 20),
)
def test_events_agree_with_a_plain_search(happenings, key, position):
    events = Events(*np.array(happenings, np.int64).reshape(-1, 2).T)
    own = [at for each, at in happenings if each == key]
    query = np.array(key), np.array(position)
    assert events.before(*query) == max((at for at in own if at < position), default=NEVER)
    assert events.after(*query) == min((at for at in own if at > position), default=NEVER)
    assert events.count(query[0], query[1] - 5, query[1]) == sum(
        0 < position - at <= 5 for at in own
    )
    values = np.array([np.ones(21, int), np.arange(1, 22)])
    inside = [at + 1 for at in own if 0 < position - at <= 5]
    sums = events.sums(values, query[0], query[1] - 5, query[1])
    assert sums.tolist() == [len(inside), sum(inside)]


def test_no_two_features_share_a_name():
    for names in available_features(with_encoder=True, with_table=True):
        assert sorted(names) == sorted(set(names))


def test_an_addressed_person_is_a_candidate_however_busy_the_channel():
    noise = [f"user{number}: chatter" for number in range(150)]
    _, candidates, _ = featurize_pairs(chat("ann: any ideas?", *noise, "bo: ann: reboot"))
    assert candidates[-1].tolist() == [151, 150, 149, 148, 147, 146, 145, 0]


def test_the_opening_post_is_a_candidate_however_far_up():
    lines = ["op: which kettle is best?", *(f"user{n}: chatter" for n in range(400)), "bo: kettle"]
    transcript, candidates, features = featurize_pairs(chat(*lines), opener=True)
    assert all(list(row).count(0) == 1 for row in candidates)
    assert candidates[-1].tolist() == [401, 400, 399, 398, 397, 396, 395, 0]
    alone = features_of(Pairs(transcript, transcript.rows[-3:], candidates[-3:]))
    assert alone["words_match"][-1, -1] > 0.2
    for name, values in alone.items():
        np.testing.assert_allclose(values, features[name][-3:], atol=1e-5, err_msg=name)


def test_a_silence_is_measured_against_the_channels_pace():
    def after_an_hour(usual):
        times = [*range(0, 30 * usual, usual), 29 * usual + 3600]
        _, _, features = featurize_pairs([{"text": "", "time": time} for time in times])
        return features["gap_for_channel"][-1, 1], features["longest_silence"][-1, 1:3].tolist()

    (quick, longest), (slow, longer) = after_an_hour(10), after_an_hour(86400)
    assert quick > 0 > slow
    assert longest == pytest.approx([np.log1p(3600) / 8] * 2)
    assert longer == pytest.approx([np.log1p(3600) / 8, np.log1p(86400) / 8])


def test_a_quotation_points_to_its_source_and_not_to_others_who_quote_it():
    source = "the lease ends in March, so we need to decide"
    texts = [source, f"> {source}\nagreed", "lunch?", "> the lease ends in March\nsure?"]
    _, candidates, features = featurize_pairs([{"text": text} for text in texts])
    shares = dict(zip(candidates[3], features["quotes_candidate"][3], strict=True))
    assert [shares[row] for row in range(4)] == [1, 0, 0, 0]


def test_turn_features_agree_with_plain_counting():
    transcript, candidates, features = featurize_pairs(interleaved(60))
    authors = [message.author for message in transcript.messages]
    for (row, column), candidate in np.ndenumerate(candidates):
        if candidate != NEVER:
            between = authors[candidate + 1 : row].count(authors[candidate])
            assert features["same_author"][row, column] == (authors[row] == authors[candidate])
            assert features["candidate_author_silent_between"][row, column] == (between == 0)
            assert features["candidate_author_once_between"][row, column] == (between == 1)


def test_shared_words_match_and_shared_names_do_not():
    lines = ["zed: hi", "ann: zed: printer jammed", "bo: zed: lunch", "cy: zed: the printer"]
    _, candidates, features = featurize_pairs(chat(*lines))
    match = dict(zip(candidates[3], features["words_match"][3], strict=True))
    assert match[1] > 0.3
    assert match[2] == 0


@given(
    st.lists(
        st.builds(
            Message,
            text=st.text(max_size=30),
            author=st.none() | st.text(max_size=5),
            time=st.none() | st.integers(0, 10**7) | st.just("10:00:00"),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_every_feature_is_finite_and_small_for_any_messages(messages):
    transcript, _, features = featurize_pairs(messages)
    for name, values in (features | dict(message_features(transcript, Pace(transcript)))).items():
        assert np.all(np.abs(values) < 4), name


def test_a_far_message_on_the_same_subject_is_a_candidate_in_any_language(default):
    noise = [f"p{n}: good morning number {n}" for n in range(60)]
    lines = chat(*noise, "ann: my bicycle tyre is flat", *noise, "bo: у велосипеда спустила шина")
    featurized = default.featurizer.featurize(default.featurizer.transcribe(list(read(lines))))
    assert 60 in featurized.candidates(np.array([121]), np.array([NEVER]))


@pytest.mark.parametrize("size", [30, 400])
def test_sparse_products_are_those_of_the_dense_vectors(size):
    random = np.random.default_rng(0)
    dense = (random.random((size, 50)) * (random.random((size, 50)) < 0.1)).astype(np.float32)
    columns, rows = dense.T.nonzero()
    left, right = np.arange(5, 20), np.arange(0, size, 3)
    found = Sparse(rows, columns, dense[rows, columns], size).products(left, right)
    np.testing.assert_allclose(found, dense[left] @ dense[right].T, atol=1e-6)


def test_sparse_products_of_messages_that_share_every_column():
    dense = np.random.default_rng(0).random((200, 300), np.float32)
    columns, rows = dense.T.nonzero()
    left, right = np.arange(40, 200), np.arange(0, 200, 2)
    found = Sparse(rows, columns, dense[rows, columns], 200).products(left, right)
    np.testing.assert_allclose(found, dense[left] @ dense[right].T, rtol=1e-5)
