import bz2
import json
from types import SimpleNamespace

import pytest
from helpers import as_lines, chat, invoke, records, write_jsonl

import replygraph
from replygraph import ReplyGraphError

SENTENCES = [
    "Every city should close its centre to private cars.",
    "The air gets cleaner within a few weeks of it.",
    "Shops do better when people can walk between them.",
    "Buses run on time once the streets are clear.",
    "Children can cross a road without holding a hand.",
    "The parking space could become homes and small parks.",
    "Deliveries can still come early in the morning.",
]
POST = f"{' '.join(SENTENCES[:4])} Too short.\n\n{' '.join(SENTENCES[4:])}"
REPLY = "Furniture stores would lose nearly all of their customers."


def run_pairs(messages, *flags):
    return invoke("pairs", "-", *flags, stdin=as_lines(messages).encode())


def pairs(messages, *flags):
    result = run_pairs(messages, *flags)
    assert result.returncode == 0, result.stderr
    return [SimpleNamespace(**record) for record in records(result.stdout)]


def error_of(result):
    assert result.returncode == 2
    return result.stderr


def forum(comment, **fields):
    return [
        {"id": "p", "author": "ann", "text": POST},
        {"id": "c", "author": "bo", "text": comment, "reply_to": ["p"], **fields},
    ]


def dialogue(*lines, links):
    messages = chat(*lines)
    return [m | ({"reply_to": links[n]} if n in links else {}) for n, m in enumerate(messages)]


def test_a_quotation_and_the_sentence_after_it_are_a_pair():
    (instance,) = pairs(forum(f"Hm.\n\n> {SENTENCES[2]}\n\n{REPLY} They need parking."))
    assert instance.response == REPLY
    assert instance.candidates[instance.answer] == SENTENCES[2]
    assert len(instance.candidates) == 5
    assert instance.candidates == [s for s in SENTENCES if s in instance.candidates]
    assert instance.candidate_context == POST
    assert instance.response_context.split() == f"Hm. {REPLY} They need parking.".split()


@pytest.mark.parametrize("seed", range(5))
def test_the_last_quoted_sentence_is_the_answer_and_no_quoted_one_is_a_negative(seed):
    quoted = f"> {SENTENCES[0]} {SENTENCES[1]}\n>\n> {SENTENCES[2]}"
    (instance,) = pairs(forum(f"{quoted}\n{REPLY}"), "--seed", seed)
    assert instance.candidates == SENTENCES[2:]
    assert instance.answer == 0


@pytest.mark.parametrize(
    "quoted",
    [
        "&gt; Shops do better when people can walk between them.",
        ">shops do *better* when people can walk between them",
        "> > ...do better when people can walk",
    ],
)
def test_a_quotation_is_found_however_it_is_marked_up(quoted):
    (instance,) = pairs(forum(f"{quoted}\n\n{REPLY}"))
    assert instance.candidates[instance.answer] == SENTENCES[2]


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n\r\n&#x200B;\r\n\r\n"])
def test_a_quotation_may_run_on_with_no_mark(gap):
    (instance,) = pairs(forum(f"> {SENTENCES[1]}\n{SENTENCES[2]}{gap}{REPLY}"))
    assert (instance.candidates[instance.answer], instance.response) == (SENTENCES[2], REPLY)
    assert SENTENCES[2] not in instance.response_context


def test_a_quotation_needs_no_known_link():
    post, comment = forum(f"> {SENTENCES[2]}\n{REPLY}", reply_to=None)
    (instance,) = pairs([{"text": "First!"}, post, {"text": "Following."}, comment])
    assert instance.candidate_context == POST


@pytest.mark.parametrize(
    "comment",
    [
        f"> {SENTENCES[2]}\n\nNo they do not.",
        f"> {SENTENCES[2]}\n\n{'word ' * 46}",
        f"> Too short.\n\n{REPLY}",
        f"> Something that the post never said in any form.\n\n{REPLY}",
        f"{REPLY}\n\n> {SENTENCES[2]}",
    ],
)
def test_no_instance_comes_from_a_sentence_of_the_wrong_length_or_an_unmatched_quotation(comment):
    refused = run_pairs(forum(comment), "--kind", "quotations")
    assert "2 messages give no instance" in error_of(refused)


def test_the_length_limits_can_be_changed():
    (instance,) = pairs(forum("> Too short.\n\nNo."), "--min-words", 1, "--max-words", 8)
    assert instance.candidates[instance.answer] == "Too short."
    assert max(len(candidate.split()) for candidate in instance.candidates) == 8


def test_a_chinese_quotation_needs_no_spaces():
    post = "我认为市中心应该禁止私家车通行。空气质量在几个星期内就会变好很多。"
    comment = "> 空气质量在几个星期内就会变好很多。\n污染主要来自工厂而不是来自汽车尾气。别的再说。"
    (instance,) = pairs([{"text": post}, {"text": comment}])
    assert instance.response == "污染主要来自工厂而不是来自汽车尾气。"
    assert (len(instance.candidates), instance.answer) == (2, 1)


def test_a_dialogues_negatives_are_the_other_partys_newest_four():
    lines = [*(f"ann: question {n}" for n in range(7)), "bo: wait", "bo: answer", "ann: thanks"]
    (instance,) = pairs(dialogue(*lines, links={8: ["1"]}))
    assert instance.candidates == [f"question {n}" for n in (1, 3, 4, 5, 6)]
    assert (instance.response, instance.answer) == ("answer", 0)
    context = "\n".join(line.split(": ")[1] for line in lines)
    assert instance.response_context == instance.candidate_context == context


def test_a_least_length_leaves_out_short_utterances():
    lines = ["ann: is it open today", "ann: hi", "ann: and how much is it", "bo: yes until six"]
    (instance,) = pairs(dialogue(*lines, links={3: ["0"]}), "--min-words", 3)
    assert instance.candidates == ["is it open today", "and how much is it"]


def test_each_parent_gives_an_instance_in_which_the_other_is_no_negative():
    found = pairs(dialogue("ann: a", "ann: b", "ann: c", "bo: both", links={3: ["0", "2"]}))
    assert [(i.candidates, i.answer) for i in found] == [(["a", "b"], 0), (["b", "c"], 1)]


def test_a_guess_gives_no_instance():
    messages = as_lines(chat("ann: a", "ann: b", "bo: c")).encode()
    guessed = records(invoke("link", "-", "--model", "previous", stdin=messages).stdout)
    assert guessed[2]["reply_to"] == ["1"]
    assert "no instance" in error_of(run_pairs(guessed))


def test_a_long_channel_gives_each_instance_a_context_of_its_own():
    lines = [f"{'ann' if n % 2 else 'bo'}: turn {n}" for n in range(400)]
    (instance,) = pairs(dialogue(*lines, links={200: ["101"]}))
    turns = instance.response_context.split("\n")
    assert turns == [f"turn {n}" for n in (100, 101, 102, *range(192, 209))]


def persuasion_pair(*bodies):
    comments = [
        {"name": f"t1_{body[-9:]}", "parent_id": "t3_a", "author": "bo", "body": body}
        for body in bodies
    ]
    sides = zip(("positive", "negative"), comments, strict=True)
    post = {"op_name": "t3_a", "op_author": "ann", "op_title": "CMV", "op_text": POST}
    return post | {side: {"comments": [comment]} for side, comment in sides}


def test_the_command_reads_tan_et_als_file(tmp_path):
    quoting = f"&gt; {SENTENCES[2]}\n\n{REPLY}"
    lines = [persuasion_pair(quoting, "I disagree."), persuasion_pair(quoting, "So do I.")]
    file = tmp_path / "pairs.jsonlist.bz2"
    file.write_bytes(bz2.compress("".join(json.dumps(line) + "\n" for line in lines).encode()))
    assert [message.meta.get("persuaded") for message in replygraph.read(file)] == [
        None,
        True,
        False,
        False,
    ]
    (record,) = records(invoke("pairs", file).stdout)
    assert record["candidates"][record["answer"]] == SENTENCES[2]
    assert SENTENCES[2] not in record["response_context"]


def test_comments_with_no_name_time_or_body_are_all_kept(tmp_path):
    sides = {
        "positive": {"comments": [{"body": "a", "created_utc": "1400000000"}, {"body": None}]},
        "negative": {"comments": [{"body": "b"}]},
    }
    file = write_jsonl(tmp_path / "pairs.jsonlist", [persuasion_pair("a", "b") | sides])
    assert sorted(message.text for message in replygraph.read(file)) == ["", POST, "a", "b"]


def test_a_faulty_persuasion_pair_names_its_line(tmp_path):
    broken = persuasion_pair("a", "b") | {"negative": {}}
    file = write_jsonl(tmp_path / "pairs.jsonlist", [persuasion_pair("a", "b"), broken])
    assert "line 2: a persuasion pair lacks the key 'comments'" in error_of(invoke("pairs", file))


def test_cut_off_bzip2_data_is_an_error(tmp_path):
    file = tmp_path / "chat.jsonl.bz2"
    file.write_bytes(bz2.compress(b'{"text": "hi"}\n')[:-8])
    with pytest.raises(ReplyGraphError, match="cut off or damaged"):
        list(replygraph.read(file))
