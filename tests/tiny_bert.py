import torch
import transformers


def save_tiny_bert(folder, words, **settings):
    """An untrained one, so that nothing is downloaded."""
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    sizes = {"hidden_size": 24, "intermediate_size": 24, "max_position_embeddings": 64}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": len(vocabulary)}
    config = transformers.BertConfig(**sizes | settings)
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    return folder
