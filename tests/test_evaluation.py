import math
from collections import Counter

import numpy as np
import pytest
from helpers import interleaved, unlabelled, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score, mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

import replygraph
from replygraph import ReplyGraphError, evaluate
from replygraph.evaluation.fingerprints import recognised, sample_fingerprints
from replygraph.evaluation.labels import from_messages


def linked(*parents):
    return [{"text": "", "reply_to": reply_to} for reply_to in parents]


def threaded(labels):
    return [{"text": "", "thread": f"t{label}"} for label in labels]


def test_link_scores_count_starts_and_second_parents():
    gold, guess = linked([], [0], [1, 0], [], None), linked([], [0], [0], [2], [3])
    scores = evaluate(gold, predictions=guess)["scores"]
    assert (scores["link_precision"], scores["link_recall"]) == (75, 60)
    assert scores["link_f"] == pytest.approx(200 / 3, abs=1e-3)
    assert scores["parent_accuracy"] == 100


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=20))
def test_thread_scores_agree_with_their_definitions(pairs):
    true, guess = zip(*pairs, strict=True)
    scores = evaluate(threaded(true), predictions=threaded(guess))["scores"]
    entropies = sum(entropy(list(Counter(labels).values())) for labels in (true, guess))
    variation = entropies - 2 * mutual_info_score(true, guess)
    table = contingency_matrix(true, guess)
    expected = {
        "vi": 1 - variation / math.log(len(pairs)),
        "ari": adjusted_rand_score(true, guess),
        "one_to_one": table[linear_sum_assignment(table, maximize=True)].sum() / len(pairs),
    }
    gold, found = (
        {tuple(np.flatnonzero(np.equal(labels, x))) for x in labels if labels.count(x) > 1}
        for labels in (true, guess)
    )
    if gold:
        expected["conversation_f"] = 2 * len(gold & found) / (len(gold) + len(found))
    assert {name: scores[name] / 100 for name in expected} == pytest.approx(expected, abs=1e-5)


def test_ranking_scores():
    scores = evaluate(linked(None, [0], [0], [0], [0]), model="previous")["scores"]
    assert (scores["hits_at_1"], scores["hits_at_2"]) == (25, 50)
    assert scores["mrr"] == pytest.approx(100 * (1 + 1 / 2 + 1 / 3 + 1 / 4) / 4, abs=1e-3)


def test_a_tree_counts_only_where_all_of_it_is_labelled():
    channels = {"chain": ([], [0], [1]), "star": (None, [0], [0]), "partial": ([], None, [1])}
    gold = [{**m, "channel": name} for name, each in channels.items() for m in linked(*each)]
    assert evaluate(gold, model="previous")["scores"]["tree_accuracy"] == 50


def test_scores_that_the_labels_do_not_allow_are_left_out():
    clicks = evaluate(linked(None, None, [0]), model="previous")
    assert (clicks["labelled"], clicks["messages"]) == (1, 3)
    assert {"vi", "one_to_one", "tree_accuracy"}.isdisjoint(clicks["scores"])
    assert {"link_f", "mrr"}.isdisjoint(evaluate(threaded("aab"), model="previous")["scores"])


STRETCH = (None, None, [0], [1], [2], [], [5])  # two lines of context, then three threads


def test_a_fully_labelled_stretch_has_the_threads_that_began_in_its_context():
    merged = linked([], [0], [0], [2], [2], [], [5])
    report = evaluate(linked(*STRETCH), predictions=merged)
    assert (report["labelled"], report["with_known_thread"]) == (5, 5)
    assert report["scores"]["one_to_one"] == 80


def test_predicted_links_of_context_join_no_threads():
    guess = linked([], [0], *STRETCH[2:])
    assert evaluate(linked(*STRETCH), predictions=guess)["scores"]["one_to_one"] == 100


def test_links_in_messages_score_as_they_do_in_an_annotation_file(tmp_path):
    gold = linked(*STRETCH, [6, 4])
    log = write_jsonl(tmp_path / "day.jsonl", [{"text": ""}] * len(gold))
    (tmp_path / "day.annotation.txt").write_text("0 2\n1 3\n2 4\n5 5\n5 6\n6 7\n4 7\n")
    assert evaluate(gold, model="previous")["scores"] == evaluate(log, model="previous")["scores"]


def test_a_stretch_keeps_its_threads_when_it_has_been_through_link():
    through = replygraph.link(linked(*STRETCH), model="previous")
    assert evaluate(through, model="first") == evaluate(linked(*STRETCH), model="first")


def test_stated_threads_outrank_the_components_of_links():
    gold = [{**message, "thread": "t"} for message in linked([], [0], [], [2])]
    assert evaluate(gold, model="previous")["scores"]["one_to_one"] == 100


@pytest.mark.parametrize(
    ("parents", "known"),
    [
        ([[n - 1] if n % 10 else None for n in range(50)], 0),  # clicks, however many
        ([[], [0], None, None, [3], None, [5]], 2),  # only what leads to the stated start
        ([None, *([n] for n in range(20))], 20),  # one long conversation, with no start in sight
    ],
)
def test_only_nearly_complete_links_make_threads(parents, known):
    assert evaluate(linked(*parents), model="previous")["with_known_thread"] == known


def test_training_gets_no_thread_that_would_make_context_a_start():
    channel = from_messages(list(replygraph.read(linked(*STRETCH))))
    assert channel.threads.tolist() == [-1, -1, -1, -1, -1, 0, 0]


def test_a_perfect_prediction_scores_full_marks_on_any_period():
    gold = [{**m, "time": n} for n, m in enumerate(linked([], [0], [0], [1], [2], []))]
    assert evaluate(gold, predictions=gold, since=3)["scores"]["one_to_one"] == 100


def test_start_scores_leave_out_system_lines_and_channels_of_clicks():
    join = {"text": "", "kind": "system", "reply_to": []}
    gold = [*linked([], [0], [], [], [3]), join]
    guess = [*linked([], [], [1], [2], [3]), join]
    gold += [{**message, "channel": "clicks"} for message in linked(None, [0])]
    guess += [{**message, "channel": "clicks"} for message in linked([], [])]
    scores = evaluate(gold, predictions=guess)["scores"]
    found = [scores[f"start_{name}"] for name in ("precision", "recall", "f")]
    assert found == pytest.approx([50, 100 / 3, 40], abs=1e-3)


def test_start_scores_need_labelled_starts():
    for gold in (linked(None, None, [0]), threaded("aab")):
        assert "start_f" not in evaluate(gold, model="previous")["scores"]


def test_the_labels_are_hidden_from_the_model(fast):
    gold = interleaved(80)
    blind = replygraph.link(unlabelled(gold), model=fast)
    by_model, by_file = evaluate(gold, model=fast), evaluate(gold, predictions=blind)
    assert by_file["scores"].items() <= by_model["scores"].items()
    assert evaluate(gold, model="previous")["scores"]["link_f"] < 50


def test_a_guess_is_no_label():
    with pytest.raises(ReplyGraphError, match="none of its 20 messages has a label"):
        evaluate(replygraph.link(unlabelled(interleaved(20)), model="gap"), model="gap")


@pytest.fixture
def log(tmp_path):
    (tmp_path / "day.raw.txt").write_text("".join(f"[10:0{n}] <u{n}> hi\n" for n in range(4)))
    return tmp_path / "day.raw.txt"


def test_an_annotation_file_is_read_by_evaluate_and_never_by_link(log):
    log.with_name("day.annotation.txt").write_text("0 2 - \n3 0 -\n")
    report = evaluate(log.parent, model="first")
    assert (report["labelled"], report["scores"]["link_f"]) == (2, 100)
    assert report["scores"]["conversation_f"] == 100  # joined through a line of context
    assert [m.reply_to for m in replygraph.link(log.parent, model="previous")][2] == ("1",)


@pytest.mark.parametrize(
    ("line", "cause"), [("1 x -", "expected a link"), ("1 9 -", "the log has no")]
)
def test_a_bad_annotation_is_named(log, line, cause):
    log.with_name("day.annotation.txt").write_text(f"0 0 -\n{line}\n")
    with pytest.raises(ReplyGraphError, match=f"day.annotation.txt, line 2: {cause}"):
        evaluate(log, model="gap")


def test_predictions_must_cover_the_labels(tmp_path):
    file = write_jsonl(tmp_path / "guess.jsonl", linked([]))
    with pytest.raises(ReplyGraphError, match="guess.jsonl: no prediction for message '1'"):
        evaluate(linked([], [0]), predictions=file)


def test_predictions_of_absent_parents_are_wrong_and_of_threads_alone_have_no_link_scores(caplog):
    gold = linked([], [0])
    assert evaluate(gold, predictions=linked([], ["x"]))["scores"]["link_precision"] == 50
    assert "link_f" not in evaluate(gold, predictions=threaded("aa"))["scores"]
    evaluate(gold, predictions=[{**message, "text": "another chat"} for message in gold])
    assert "have another text" in caplog.text


def test_unlabelled_channels_count_among_the_messages():
    report = evaluate([*linked([], [0]), {"channel": "b", "text": ""}], model="gap")
    assert (report["labelled"], report["messages"], report["channels"]) == (2, 3, 2)


def test_one_decision_about_one_thread_is_not_significant():
    gold = [{"text": "", "thread": n // 20, "time": n + 9000 * (n // 20)} for n in range(40)]
    rival = evaluate(gold, model="gap", against="previous")["against"]
    assert rival["differences"]["conversation_f"] == 100
    assert min(rival["p_values"].values()) > 0.2


def test_intervals_hold_the_score_repeat_and_narrow_with_data():
    small, large = (evaluate(interleaved(count), model="previous") for count in (200, 5000))
    assert small == evaluate(interleaved(200), model="previous")
    for name, (low, high) in large["intervals"].items():
        assert low <= large["scores"][name] <= high, name
    assert np.ptp(large["intervals"]["link_f"]) < np.ptp(small["intervals"]["link_f"]) / 2


def test_the_paired_test_tells_a_real_difference_from_none():
    gold = interleaved(1000)
    real = evaluate(gold, model="previous", against="first")["against"]
    assert real["p_values"]["link_f"] < 0.01
    assert real["difference_intervals"]["link_f"][0] > 0
    none = evaluate(gold, model="previous", against="gap")["against"]
    assert (none["differences"]["link_f"], none["p_values"]["link_f"]) == (0, 1)


@pytest.mark.parametrize(
    ("split", "links", "row"),
    [("test", 5187, [35.0, 66.1, 14.7, 27.6, 0.0]), ("dev", 2607, [30.2, 66.2, 14.9, 23.9, 0.0])],
)
def test_previous_has_its_known_scores_on_ubuntu(corpus, split, links, row):
    report = evaluate(corpus / "irc" / "ubuntu" / split, model="previous")
    names = ("link_f", "vi", "ari", "one_to_one", "conversation_f")
    assert report["gold_links"] == links
    assert [round(report["scores"][name], 1) for name in names] == row


def test_a_shipped_model_knows_its_training_data(corpus, fast, caplog):
    evaluate(next((corpus / "irc" / "ubuntu" / "dev").glob("*.raw.txt")), model=fast)
    assert not caplog.text
    evaluate(next((corpus / "irc" / "ubuntu" / "train").glob("*.raw.txt")), model=fast)
    assert "was trained on 1 of these 1 channels" in caplog.text


def test_a_stock_opening_post_does_not_make_a_forum_look_like_training_data():
    def post(number):
        texts = [f"Week {number}: tell us about something that went well for you", "I passed"]
        lines = [{"text": texts[0], "reply_to": []}, {"text": texts[1], "reply_to": [0]}]
        return from_messages(list(replygraph.read(lines)))

    posts = [post(number) for number in range(100)]
    assert not recognised(posts, set(sample_fingerprints(posts[:1])))
    assert len(recognised(posts, set(sample_fingerprints(posts[:30])))) == 30
