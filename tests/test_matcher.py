"""The matcher: its readings, its encoder and that one's export, and training one."""

import json
import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from helpers import interleaved
from safetensors.numpy import save
from tiny_bert import save_tiny_bert
from tokenizers import Tokenizer, models, pre_tokenizers

import replygraph
from replygraph import ReplyGraphError
from replygraph.encoders import TokenTable
from replygraph.models.soft_ancestor.matcher import MOST_SUBWORDS, READING_WIDTH, Embedder
from replygraph.models.soft_ancestor.train.matcher import encoder, export
from replygraph.runtime import open_session

ASKED, ANSWERED = ["when", "where", "who", "why"], ["noon", "home", "ada", "rain"]
PIECES = ["<unk>", *(f"▁{word}" for word in (*ASKED, *ANSWERED))]


def unread(model):
    """The model, with a matcher that can read nothing."""
    zeros = SimpleNamespace(read=lambda texts: np.zeros((len(texts), READING_WIDTH), np.float32))
    return replace(model, matcher=zeros)


def unigram(pieces):
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


# The shipped matcher


def test_a_reading_does_not_depend_on_the_texts_beside_it(default):
    texts = [f"the train leaves at {hour}" for hour in range(9)] + ["Поезд уже ушёл", "ok"]
    together = default.matcher.read(texts)
    for text, reading in zip(texts, together, strict=True):
        (alone,), started = default.matcher.read([text]), default.matcher.start_reading(text)()
        assert (reading == alone).all()
        assert (reading == started).all()


def test_a_very_long_text_is_read_by_its_beginning_and_its_end(default):
    ids = default.matcher.embedder.ids
    (long,), (first,), (last,) = (
        ids(["hello " + "word " * 200_000 + "why?"]),
        ids(["hello"]),
        ids(["why?"]),
    )
    assert len(long) == MOST_SUBWORDS
    assert long[: len(first) - 1] == first[:-1]
    assert long[1 - len(last) :] == last[1:]


@pytest.mark.parametrize("word", ["Half", "موعد", "القادم", "вечера"])
def test_a_common_word_is_read_whole(default, word):
    (ids,) = default.matcher.embedder.ids([word])
    assert len(ids) == 3  # with the two marks


@pytest.mark.parametrize("text", ["", "  ", "𐌰𐍄𐍄𐌰 𐌿𐌽𐍃𐌰𐍂 𐌸𐌿", "🫠🫨"])
def test_a_text_that_it_cannot_read_has_a_reading_of_zeros(default, text):
    illegible, legible = default.matcher.read([text, "is the shop open?"])
    assert not illegible.any()
    assert not default.matcher.start_reading(text)().any()
    assert legible.any()


def test_with_no_reading_the_network_still_links_by_names_and_turns(default):
    report = replygraph.evaluate(interleaved(120), model=unread(default), against="fast")
    assert report["scores"]["link_f"] >= report["against"]["scores"]["link_f"] - 3


# Its encoder


@pytest.fixture(scope="module")
def bert():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
    config = transformers.BertConfig(num_hidden_layers=2, initializer_range=0.2, **sizes)
    return transformers.BertModel(config).eval()


@torch.no_grad()
def test_the_layers_give_what_bert_gives_for_texts_of_any_lengths_together(bert):
    lower, (layer,) = encoder.LowerEncoder(bert, 1), encoder.UpperEncoder(bert, slice(1, 2)).layers
    batches = [torch.randint(99, shape) for shape in ((3, 4), (2, 9))]
    states = [lower(bert.embeddings.word_embeddings(ids)).flatten(0, 1) for ids in batches]
    found = layer(torch.cat(states), [ids.shape for ids in batches])
    expected = torch.cat([bert(ids).last_hidden_state.flatten(0, 1) for ids in batches])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_encoder_in_8_bits_is_close_to_the_one_that_was_trained(bert):
    lower, upper = encoder.LowerEncoder(bert, 1), encoder.UpperEncoder(bert, slice(1, 2))
    vectors = torch.randn(2, 11, 32)
    session = open_session(export.export_encoder(lower, upper))
    (found,) = session.run(None, {"vectors": vectors.numpy()})
    trained = upper(lower(vectors).flatten(0, 1), [(2, 11)])
    assert torch.cosine_similarity(torch.from_numpy(found), trained).min() > 0.995


@torch.no_grad()
def test_the_tuned_layers_come_back_out_of_an_exported_encoder(bert):
    trained, fresh = (encoder.UpperEncoder(bert, slice(1, 2)) for _ in range(2))
    for weight in trained.parameters():
        weight.add_(0.2 * torch.randn_like(weight))
    export.import_upper(export.export_encoder(encoder.LowerEncoder(bert, 1), trained), fresh)
    torch.testing.assert_close(fresh.state_dict(), trained.state_dict(), atol=0.01, rtol=0)


@pytest.mark.parametrize("is_unigram", [True, False])
def test_frequent_and_rare_subwords_keep_their_pretrained_embeddings(bert, is_unigram):
    marks = {"pad_token": "<pad>", "cls_token": "<s>", "sep_token": "</s>", "unk_token": "<unk>"}
    words = [f"w{number}" for number in range(5000)]
    pieces = [*marks.values(), *(f"▁{word}" for word in words)]
    own = models.WordLevel({piece: at for at, piece in enumerate(pieces)}, "<unk>")
    if is_unigram:
        own = models.Unigram([(piece, -1.0) for piece in pieces], 3)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=Tokenizer(own), **marks)
    files = export.export_subwords(bert, tokenizer, unigram(pieces[3:4500]).to_str().encode())

    # Only a unigram tokenizer gives the scores that subwords beyond the table's need.
    known = words if is_unigram else words[:4496]
    embedder = Embedder(files, files.get)
    found = torch.from_numpy(embedder.vectors(embedder.ids(known)))
    rows = torch.tensor([[1, 4 + at, 2] for at in range(len(known))])
    cosines = torch.cosine_similarity(found, bert.embeddings.word_embeddings(rows), dim=2)
    assert cosines[:3999].min() > 0.999
    assert cosines.min() > 0.97
    assert ("matcher-tokenizer.json" in files) == is_unigram


# Training


def quiz(rounds, seed=0):
    """Four questions, then their answers in any order. Only the meaning of the words ties them."""
    draw, messages = random.Random(seed), []
    for _ in range(rounds):
        first, order = len(messages), draw.sample(range(4), 4)
        messages += [{"text": ASKED[kind], "reply_to": []} for kind in order]
        for kind in draw.sample(range(4), 4):
            messages.append({"text": ANSWERED[kind], "reply_to": [first + order.index(kind)]})
    return messages


def settings(folder, pieces=PIECES, layers=2):
    """A tiny encoder, and a token table of zeros, which tells the network itself nothing."""
    save_tiny_bert(folder / "bert", pieces, num_hidden_layers=layers)
    unigram(PIECES).save(str(folder / "tokenizer.json"))
    table = TokenTable.quantize(np.zeros((len(PIECES), 4)), np.ones(len(PIECES)))
    (folder / "tokens.safetensors").write_bytes(save(table))
    values = {"matcher": str(folder / "bert"), "tokens": str(folder), "vocabulary": 0}
    values |= {
        "matcher_layers": 2,
        "matcher_tuned_layers": 1,
        "matcher_shortlist": 8,
    }
    values |= {"matcher_rate": 0.002, "matcher_rounds": 1}
    values |= {"epochs": 1, "live_epochs": 1, "rounds": 0, "width": 16, "window": 64}
    values |= {"candidates": 9, "recent_candidates": 7, "variation": 0.0, "matcher_epochs": 3}
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    (folder / "settings.toml").write_text("".join(lines))
    return folder / "settings.toml"


def test_a_matcher_learns_what_answers_what_and_serves_link_and_stream(tmp_path):
    output = tmp_path / "mine"
    model = replygraph.train(quiz(160), config=settings(tmp_path), output=output)
    assert not list(output.glob("checkpoint*"))
    assert "Its matcher is fine-tuned from" in (output / "README.md").read_text()
    test = quiz(20, seed=1)
    report = replygraph.evaluate(test, model=model, against=unread(model))
    assert report["scores"]["parent_accuracy"] > 80
    assert report["against"]["scores"]["parent_accuracy"] < 50
    stream = replygraph.Stream(model=output, ignore_known=True)
    links = [stream.add(each).reply_to == tuple(map(str, each["reply_to"])) for each in test]
    assert np.mean(links) > 0.75

    # A run that is too short to learn anything keeps what the first one knew.
    again = tmp_path / "again.toml"
    start = f"matcher_start = {json.dumps(str(output))}\nlive_epochs = 0"
    again.write_text((tmp_path / "settings.toml").read_text().replace("live_epochs = 1", start))
    later = replygraph.train(quiz(9, seed=2), config=again, epochs=1, output=tmp_path / "later")
    assert replygraph.evaluate(test, model=later)["scores"]["parent_accuracy"] > 70
    assert later.fingerprints >= model.fingerprints


def test_a_matcher_cannot_start_from_a_model_of_another_shape(tmp_path):
    file = settings(tmp_path)
    file.write_text(f'{file.read_text()}matcher_start = "default"')
    with pytest.raises(ReplyGraphError, match="'matcher_start': default has another 'tokens'"):
        replygraph.train(quiz(9), config=file, output=tmp_path / "mine")


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"pieces": ["other", "words"]}, "the same subwords"), ({"layers": 1}, "at least 2 layers")],
)
def test_an_encoder_that_does_not_fit_is_refused_before_any_training(tmp_path, options, cause):
    with pytest.raises(ReplyGraphError, match=cause):
        replygraph.train(quiz(9), config=settings(tmp_path, **options), output=tmp_path / "mine")
    assert not list((tmp_path / "mine").iterdir())
