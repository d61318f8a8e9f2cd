"""Distil the token table of the shipped models from a multilingual sentence encoder.

    python recipes/token_table.py runs/token-table

It reads no messages, and takes about five minutes on one core.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import save
from transformers import AutoModel

from replygraph.encoders import TokenTable
from replygraph.models.folder import TOKEN_TABLE, TOKENIZER

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
START, END, UNKNOWN = 0, 2, 3
FREQUENT_TOKENS, WIDTH = 100_000, 96
HALF_WEIGHT = 2e-4  # a token with this probability counts half as much as a rare one


def encoded(ids):
    """Each token's input vector, beside the encoder's output for that token alone."""
    encoder = AutoModel.from_pretrained(REPOSITORY, revision=REVISION).eval()
    outputs = []
    with torch.inference_mode():
        for batch in torch.tensor(ids).split(512):
            rows = [torch.full_like(batch, START), batch, torch.full_like(batch, END)]
            outputs.append(encoder(torch.stack(rows, dim=1)).last_hidden_state.mean(1))
        parts = (encoder.embeddings.word_embeddings.weight[ids], torch.cat(outputs))
        return np.hstack([(part / part.std()).numpy() for part in parts])


def whitened(vectors, weights):
    centred = vectors - np.average(vectors, axis=0, weights=weights)
    variances, axes = np.linalg.eigh((centred * weights[:, None]).T @ centred / weights.sum())
    return (centred @ (axes / np.sqrt(variances.clip(1e-9))))[:, : -WIDTH - 1 : -1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    file = hf_hub_download(REPOSITORY, "tokenizer.json", revision=REVISION)
    tokenizer = json.loads(Path(file).read_bytes())
    pieces = tokenizer["model"]["vocab"]
    # With every single character kept, any text can still be spelled.
    ids = [
        n for n in range(UNKNOWN + 1, len(pieces)) if n < FREQUENT_TOKENS or not pieces[n][0][1:]
    ]
    probabilities = np.exp([pieces[n][1] for n in ids])
    vectors = whitened(encoded(ids), np.sqrt(probabilities))
    weights = HALF_WEIGHT / (HALF_WEIGHT + probabilities)

    kept = [[piece, round(score, 2)] for piece, score in (pieces[n] for n in (UNKNOWN, *ids))]
    tokenizer["model"].update(vocab=kept, unk_id=0)
    tokenizer.update(added_tokens=[], post_processor=None, decoder=None, padding=None)
    output.mkdir(parents=True, exist_ok=True)
    text = json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":"))
    (output / TOKENIZER).write_text(text, "utf-8")
    table = TokenTable.quantize(np.vstack([np.zeros(WIDTH), vectors]), np.append(0, weights))
    (output / TOKEN_TABLE).write_bytes(save(table))


if __name__ == "__main__":
    main()
