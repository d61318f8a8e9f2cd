"""Today's features, links and outputs, through the public names and the command alone.

A failure means that a result has changed. Where that is meant, rewrite the files in `golden` with
`pytest tests/test_golden.py --update-golden`, and read their diff. Those in `golden/input` are
edited by hand, and nothing in `stored` is ever rewritten. After such an edit, see that no message's
two best candidates tie: another CPU might choose the other.
"""

import json
import re
import shutil
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from helpers import invoke, records
from recording import GOLDEN, Golden, columns, feature_names, recording, shipped_folder, summary

import replygraph

STORED = Path(__file__).parent / "stored"
INSTANCES, LINKED = GOLDEN / "input" / "instances.jsonl", GOLDEN / "input" / "linked.jsonl"
LOG = records((GOLDEN / "input" / "log.jsonl").read_text("utf-8"))

SUMS = {"abs": 2e-3, "rel": 1e-6}
CONFIDENCE = 1e-3
ENCODER_CONFIDENCE, ENCODER_SCORE = 0.15, 0.5  # the int8 encoder differs from one CPU to the next


def years():
    """Kummerfeld et al. have a feature for each of these years."""
    return [
        {"channel": str(year), "author": who, "time": f"{year}-06-01T12:0{at}:00Z", "text": text}
        for year in range(2004, 2018)
        for at, (who, text) in enumerate([("ann", "any help?"), ("bo", f"ann: it is {year}")])
    ]


def long_channel():
    """Longer than a window, and than any feature looks back. Each round has some new people."""
    messages = []
    for turn in range(6):
        for message in (each for each in LOG if each["channel"] == "help"):
            text = json.dumps({k: message[k] for k in ("author", "kind", "text") if k in message})
            text = re.sub("marta|kit|dmitri", rf"\g<0>{'abcdef'[turn] * 2}", text)
            time = datetime(2016, 3, 2) + timedelta(seconds=len(messages) ** 2 // 5)
            messages.append({"channel": "long", "time": time.isoformat(), **json.loads(text)})
    messages[120]["text"] = "kitff: you will only come much later"
    # People who come back just inside, and just outside, each horizon of the features.
    rows = [message for message in messages if "kind" not in message]
    for first, gap in enumerate([25, 26, 30, 31, 60, 61, 150, 151, 200, 201], 3):
        rows[first]["author"] = rows[first + gap]["author"] = f"{gap}away"
    return messages


def link(messages, model):
    return list(replygraph.link(messages, model=model))


def stream(messages, model):
    return list(map(replygraph.Stream(model=model).add, messages))


WAYS = {
    "link": lambda model: link(LOG, model),
    "link-long": lambda model: link(long_channel(), model),
    "link-years": lambda model: link(LOG + years(), model),
    "stream": lambda model: stream(LOG, model),
    "rank": lambda model: replygraph.rank(INSTANCES, model=model),
}
NETWORKS = {
    "fast": ["link", "link-long", "stream"],
    "ranker": ["rank", "link", "stream"],
    "model-v1": ["link", "link-long", "stream"],
    "model-v1-encoder": ["link", "link-long", "stream"],
    "model-v1-live": ["link"],
    "model-v1-masked": ["link-years", "stream"],
    "model-v1-tree": ["link"],
    "model-v1-topics": ["rank"],
    "model-v1-topics-plain": ["rank"],
}
CASES = [(model, way) for model, ways in NETWORKS.items() for way in ways]


@pytest.fixture
def golden(request):
    return Golden(update=request.config.getoption("--update-golden"))


@pytest.fixture
def model(request):
    """A model's folder. The test is skipped if that needs an encoder which cannot be had."""
    name = request.param
    if name in ("model-v1-encoder", "ranker"):
        request.getfixturevalue("encoder")
    if name == "model-v1-encoder":
        return request.getfixturevalue("with_encoder")
    return STORED / name if name.startswith("model-") else shipped_folder(name)


loaded = cache(replygraph.load_model)


@cache
def recorded(folder, way):
    """The results, and the columns that the networks were fed, with the stand-in encoder."""
    # `ranker` remembers the encoder's vectors, which would tie one case to another.
    choice = "ranker" if folder.name == "ranker" else loaded(folder)
    with recording() as feeds:
        if way == "stream":
            live = replygraph.Stream(model=choice)
            feeds.clear()  # how a stream warms up is no result
            results = list(map(live.add, LOG))
        else:
            results = WAYS[way](choice)
    return results, columns(feeds, feature_names(folder))


def summaries(found):
    return {name: summary(runs) for name, runs in found.items()}


def links(messages):
    return {f"{m.channel}/{m.id}": [" ".join(m.reply_to), m.thread, m.confidence] for m in messages}


def scores(instances):
    return {str(number): each["scores"] for number, each in enumerate(instances)}


# What the networks are fed


@pytest.mark.parametrize(("model", "way"), CASES, indirect=["model"])
def test_the_networks_are_fed_what_they_were(golden, model, way):
    _, found = recorded(model, way)
    golden.same_table(f"features/{model.name}.{way}.json", summaries(found), **SUMS)


# A live network sees nothing after the message that it describes.
AHEAD = {
    *("author_speaks_soon", "author_messages_after", "author_named_after", "author_named_soon"),
    *("silence_after", "look_ahead", "gap_after", "gap_after_rank"),
    *("candidate_author_speaks_soon", "target_author_names_other_soon"),
    "candidate_author_names_other_soon",
    *(f"{kind}_match_after_target" for kind in ("words", "rare_words", "trigrams", "gist")),
}
# A system line is in no window.
SYSTEM = {"target_is_system", "candidate_is_system"}


@pytest.mark.parametrize(
    ("model", "way", "constant"),
    [
        ("fast", "link", set()),
        (
            "fast",
            "stream",
            AHEAD - {"rare_words_match_after_target", "trigrams_match_after_target"},
        ),
        ("model-v1-encoder", "link", set()),
        ("model-v1-encoder", "stream", AHEAD | {"meaning_match_after_target"}),
        ("ranker", "rank", {"meaning/has_meaning"}),  # 0 only where there is no encoder
        ("model-v1", "link", set()),
        ("model-v1-masked", "link-years", SYSTEM),
    ],
    indirect=["model"],
)
def test_every_feature_that_can_vary_does(model, way, constant):
    _, found = recorded(model, way)
    if way == "rank":  # the first row is the response's, and always 0
        found = {k: [run[1:] for run in v] for k, v in found.items() if k.startswith("features/")}
    flat = {name for name, runs in found.items() if np.ptp(np.concatenate(runs, dtype=float)) == 0}
    assert {name.partition("/")[2] for name in flat if "/" in name} == constant


# Links and scores


@pytest.mark.parametrize(("model", "way"), CASES, indirect=["model"])
def test_a_model_gives_the_results_that_it_gave(golden, model, way):
    results, _ = recorded(model, way)
    rows = scores(results) if way == "rank" else links(results)
    golden.same_table(f"results/{model.name}.{way}.json", rows, abs=CONFIDENCE)


@pytest.mark.parametrize("way", ["link", "stream"])
@pytest.mark.parametrize("rule", ["previous", "first", "gap"])
def test_a_rule_gives_the_links_that_it_gave(golden, rule, way):
    golden.same_table(f"results/{rule}.{way}.json", links(WAYS[way](rule)), abs=0)


@pytest.mark.parametrize("way", ["link", "stream"])
@pytest.mark.parametrize("model", ["default", "model-v1-encoder"], indirect=True)
def test_with_its_real_encoder_a_model_gives_the_sure_links_that_it_gave(golden, model, way):
    rows = links(WAYS[way](loaded(model)))
    expected = golden.table(f"results/{model.name}.{way}.real-encoder.json", rows)
    assert list(rows) == list(expected)
    for name, (parent, _, confidence) in expected.items():
        assert rows[name][2] == pytest.approx(confidence, abs=ENCODER_CONFIDENCE), name
        assert rows[name][0] == parent or confidence < 0.5 + ENCODER_CONFIDENCE, name
    if all(rows[name][0] == row[0] for name, row in expected.items()):
        assert [row[1] for row in rows.values()] == [row[1] for row in expected.values()]


@pytest.mark.usefixtures("encoder")
def test_with_the_real_encoder_ranker_gives_the_scores_that_it_gave(golden):
    rows = scores(WAYS["rank"]("ranker"))
    golden.same_table("results/ranker.rank.real-encoder.json", rows, abs=ENCODER_SCORE)


def test_runners_up_and_links_left_in_doubt_are_what_they_were(golden, fast, tmp_path):
    options = {"ignore_known": True, "min_confidence": 0.6, "alternatives": 1}
    replygraph.link(LOG, model=fast, **options).write(file := tmp_path / "doubt.jsonl")
    golden.same_but_for_rounding("results/fast.doubt.jsonl", file.read_text("utf-8"), CONFIDENCE)


# Writers

WRITTEN = {
    "messages.jsonl": {"to": "jsonl"},
    "messages.csv": {"to": "csv"},
    "messages.md": {"to": "markdown"},
    "messages.graphml": {"to": "graphml"},
    "irc-links.txt": {"to": "irc-links"},
    "threads.jsonl": {"to": "threads"},
    "threads.csv": {"to": "threads"},
    "chunks.jsonl": {"to": "chunks"},
    "chunks-short.jsonl": {"to": "chunks", "chunk_size": 200},
    "tree.txt": {"to": "tree"},
}


def written(path, **options):
    replygraph.ReplyGraph(replygraph.read(LINKED)).write(path, **options)
    return path


def page_data(file):
    """The messages, and then each fact about them on a line of its own."""
    page = file.read_text("utf-8")
    lines, facts = re.findall('id="(?:lines|facts)".*?<!--(.*?)-->', page, re.DOTALL)
    facts = json.loads(facts)
    facts |= {f"messages.{name}": column for name, column in facts.pop("messages").items()}
    return lines + "".join(json.dumps({name: fact}) + "\n" for name, fact in facts.items())


def test_every_output_format_is_pinned(tmp_path):
    with pytest.raises(replygraph.ReplyGraphError) as refusal:
        written(tmp_path / "out", to="?")
    offered = str(refusal.value).partition("choose from:")[2]
    pinned = {"html", "convokit", "qa", "people", *(options["to"] for options in WRITTEN.values())}
    assert set(offered.replace(",", " ").split()) == pinned


@pytest.mark.parametrize("name", WRITTEN)
def test_a_writer_writes_what_it_wrote(golden, tmp_path, name):
    file = written(tmp_path / name, **WRITTEN[name])
    golden.same_text(f"written/{name}", file.read_bytes().decode())


@pytest.mark.parametrize("name", ["qa.jsonl", "qa.csv", "people.jsonl", "people.csv"])
def test_questions_and_people_are_what_they_were(golden, tmp_path, name):
    text = written(tmp_path / name, to=name.split(".")[0]).read_bytes().decode()
    golden.same_but_for_rounding(f"written/{name}", text, CONFIDENCE)


def test_a_convokit_corpus_is_what_it_was(golden, tmp_path):
    files = sorted(written(tmp_path / "corpus", to="convokit").iterdir())
    for file in files:
        golden.same_text(f"written/convokit/{file.name}", file.read_bytes().decode())
    assert [f.name for f in files] == sorted(f.name for f in GOLDEN.glob("written/convokit/*"))


def test_the_page_holds_the_data_that_it_held(golden, tmp_path):
    data = page_data(written(tmp_path / "page.html"))
    golden.same_text("written/page.jsonl", re.sub('{"questions".*\n', "", data))
    (questions,) = re.findall('{"questions".*\n', data)  # these come from a network
    golden.same_but_for_rounding("written/page-questions.jsonl", questions, CONFIDENCE)


def test_the_page_holds_the_choices_and_topics_that_it_held(golden, tmp_path):
    graph = replygraph.link(LINKED, model=STORED / "model-v1-topics", ignore_known=True)
    graph.write(file := tmp_path / "page.html")
    golden.same_but_for_rounding("written/page-topics.jsonl", page_data(file), CONFIDENCE)


@pytest.mark.parametrize(
    ("name", "command", "tolerance"),
    [
        ("rankings.txt", ["rank", INSTANCES, "--to", "text"], 0.011),
        ("rankings.jsonl", ["rank", INSTANCES, "--to", "jsonl", "--explain"], 0.011),
        ("topics.txt", ["topics", LINKED, "--to", "text"], 0),
        ("topics.json", ["topics", LINKED, "--to", "json"], 0.011),
    ],
)
def test_rankings_and_topics_are_written_as_they_were(golden, name, command, tolerance):
    """No command writes these without a model, so one that never changes is used."""
    result = invoke(*command, "--model", "model-v1-topics", cwd=STORED)
    golden.same_but_for_rounding(f"written/{name}", result.stdout, tolerance)


# What release 0.1.0 stored


@pytest.mark.parametrize("name", ["v1-live", "v1-tree", "v1-topics-plain"])
def test_a_released_folder_gives_the_links_that_the_release_gave(name):
    stored = list(replygraph.read(STORED / f"linked-{name}.jsonl"))
    assert_same_links(link(stored, STORED / f"model-{name}"), stored)


@pytest.mark.parametrize("model", ["model-v1-encoder"], indirect=True)
def test_a_released_folder_with_a_token_table_is_fed_what_it_was(golden, model, tmp_path):
    """The release's differed from the stored one by this key alone."""
    folder = shutil.copytree(model, tmp_path / model.name)
    config = json.loads((folder / "config.json").read_text("utf-8"))
    config["features"].pop("stays_put", None)
    (folder / "config.json").write_text(json.dumps(config))
    with recording() as feeds:
        link(long_channel(), folder)
    found = summaries(columns(feeds, feature_names(folder)))
    golden.same_table(f"features/{model.name}.link-long.without-stays-put.json", found, **SUMS)


def test_a_released_state_goes_on_as_it_did_in_the_release():
    restored = replygraph.Stream.load(
        STORED / "stream-v1-live.json", model=STORED / "model-v1-live"
    )
    stored = list(replygraph.read(STORED / "streamed-v1-live.jsonl"))
    assert_same_links(list(map(restored.add, map(as_it_arrived, stored))), stored)


def test_a_released_state_with_the_encoders_vectors_opens_whole(tmp_path):
    restored = replygraph.Stream.load(STORED / "stream-v1-default.json")
    restored.save(tmp_path / "state")
    old, new = (
        json.loads(file.read_text("utf-8"))["channels"][0]
        for file in (STORED / "stream-v1-default.json", tmp_path / "state")
    )
    assert new["lines"] == old["lines"]
    reply = restored.add({"channel": "help", "author": "marta", "text": "gwendolyn: yes, new ink"})
    assert reply.reply_to == ("3",)


@pytest.mark.parametrize("name", ["written-v1-doubt.csv", "written-v1-doubt-convokit"])
def test_released_files_with_alternatives_read_back_whole(name):
    stored = list(replygraph.read(STORED / "written-v1-doubt.jsonl"))
    assert any(message.alternatives for message in stored)
    assert list(replygraph.read(STORED / name)) == stored


def as_it_arrived(message):
    return replace(message, confidence=None, inferred=None, **dict.fromkeys(message.inferred or ()))


def assert_same_links(messages, stored):
    expected = {name: pytest.approx(row, abs=CONFIDENCE) for name, row in links(stored).items()}
    assert links(messages) == expected
