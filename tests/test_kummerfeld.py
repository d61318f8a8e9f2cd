import numpy as np
import pytest
from helpers import interleaved

import replygraph
from replygraph import Message
from replygraph.models.masked_transformer.features import KummerfeldFeatures, kummerfeld_names
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.masked_transformer.windows import Conversation


def line(minute, author, text):
    return Message(time=f"2009-03-03T12:{minute:02}:00", author=author, text=text)


LOG = [
    line(0, "Ann", "how do I mount a disk?"),
    line(0, "bob", "ANN: which disk"),
    Message(kind="system", author="cy", text="cy has joined"),
    line(3, "Ann", "(bob) the usb disk"),
    line(3, "helper", "ann, see the wiki"),
    line(9, "bob", "ann: mount the usb disk by hand"),
    line(9, "bob", "an: got it?"),
    line(10, "Ann", "thanks bob"),
]


def features(target, candidate, log=LOG):
    found = KummerfeldFeatures(log, ["Helper"]).of_pairs(
        np.array([target]), np.array([[candidate]])
    )
    return {name: float(values[0, 0]) for name, values in found.items() if values[0, 0]}


def test_there_are_77():
    assert len(set(kummerfeld_names())) == 77


def test_a_pair_has_the_values_worked_out_by_hand():
    assert features(5, 3) == pytest.approx(
        {
            "year_2009": 1,
            "messages_a_minute_under_1": 1,
            "target_hour": 0.5,
            "target_addresses_someone": 1,
            "target_author_wrote_before": 1,
            "target_author_addressed_someone": 1,
            "target_messages_since_author_from_2": 1,
            "target_minutes_since_author_from_2": 1,
            "candidate_hour": 0.5,
            "candidate_addresses_someone": 1,
            "candidate_author_wrote_before": 1,
            "candidate_messages_since_author_from_2": 1,
            "candidate_minutes_since_author_from_2": 1,
            "messages_apart": 0.02,
            "messages_apart_over_1": 1,
            "minutes_apart": 0.06,
            "minutes_apart_from_5": 1,
            "target_author_silent_between": 1,
            "candidate_author_silent_between": 1,
            "target_addresses_other": 1,
            "target_author_addresses_other_before": 1,
            "candidate_addresses_other": 1,
            "candidate_author_addresses_other_after": 1,
            "target_share_of_words": 3 / 7,
            "candidate_share_of_words": 3 / 4,
            "over_1_shared_word": 1,
        }
    )


@pytest.mark.parametrize(
    ("target", "candidate", "names"),
    [
        (5, 4, {"candidate_is_bot", "both_address_one_person"}),
        (3, 2, {"candidate_is_system", "candidate_hour", "minutes_apart_from_1"}),
        (0, 0, {"is_itself", "same_author", "target_messages_since_author_unknown"}),
        (7, 5, {"candidate_author_wrote_line_after", "no_shared_word"}),
        (7, 6, {"candidate_author_wrote_line_before"}),
        (
            7,
            1,
            {"target_author_addresses_other_between", "candidate_author_addresses_other_between"},
        ),
    ],
)
def test_each_feature_is_set_where_it_applies(target, candidate, names):
    assert names <= features(target, candidate).keys()


def test_a_log_with_clock_times_has_the_year_of_its_name():
    log = [Message(channel="2011-05-29_19.raw", time="06:00:00", text="hi")]
    assert features(0, 0, log).items() >= {("year_2011", 1), ("target_hour", 0.25)}


def test_only_an_exact_name_addresses_someone():
    assert "target_addresses_someone" not in features(
        6, 5, [*LOG[:6], line(9, "bob", "hepler: hi")]
    )


def test_a_log_without_times_or_authors_has_finite_features():
    found = features(1, 0, [Message(text="hi"), Message(text="")])
    assert "minutes_apart_unknown" in found
    assert np.isfinite(list(found.values())).all()


def test_the_features_of_a_window_are_the_same_in_any_block_with_enough_context():
    messages = list(replygraph.read(interleaved(500)))
    spec = MaskedConfig().for_structure("chat").window_spec()
    whole = Conversation(messages, spec).window(400, [()] * 500)
    part = Conversation(messages[400 - 256 : 451], spec).window(256, [()] * 500)
    assert whole.features.shape == (40, 77)
    np.testing.assert_array_equal(whole.features, part.features)
