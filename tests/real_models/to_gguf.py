"""Downloads two small public models and writes them in llama.cpp's format: `to_gguf.py FOLDER`.

llama.cpp's own converter is not in its package, and needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

CHAT = ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac")
EMBEDDING = ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")


def fetch(model, file):
    name, revision = model
    return Path(hf_hub_download(name, file, revision=revision))


def settings(model, file):
    return json.loads(fetch(model, file).read_bytes())


def weights(model):
    for name, tensor in safetensors.deserialize(fetch(model, "model.safetensors").read_bytes()):
        if tensor["dtype"] == "BF16":  # the upper half of a float32
            values = (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4")
        elif tensor["dtype"] == "F32":
            values = np.frombuffer(tensor["data"], "<f4")
        else:
            continue
        yield name, values.reshape(tensor["shape"])


def start(path, architecture, config):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    return writer


def add_vocabulary(writer, tokenizer, spell):
    numbers = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    kinds = gguf.TokenType
    writer.add_token_list([token if token in special else spell(token) for token in tokens])
    writer.add_token_types([kinds.CONTROL if each in special else kinds.NORMAL for each in tokens])


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_chat(path):
    config = settings(CHAT, "config.json")
    tokenizer = settings(CHAT, "tokenizer.json")
    writer = start(path, "llama", config)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    add_vocabulary(writer, tokenizer, str)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(settings(CHAT, "tokenizer_config.json")["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, values in weights(CHAT):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # The Hub's layout rotates the two halves of a head, and llama.cpp's rotates pairs.
            halves = values.reshape(-1, 2, half_head, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(
            names.get_name(name, (".weight",)), gguf.quantize(values, kind), raw_dtype=kind
        )
    finish(writer)


def write_embedding(path):
    config = settings(EMBEDDING, "config.json")
    writer = start(path, "bert", config)
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_tokenizer_model("bert")
    # BERT marks the pieces that go on with a word, and llama.cpp those that start one.
    add_vocabulary(
        writer,
        settings(EMBEDDING, "tokenizer.json"),
        lambda token: token[2:] if token.startswith("##") else f"\u2581{token}",
    )
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, values in weights(EMBEDDING):
        if not name.startswith("pooler."):
            writer.add_tensor(names.get_name(name, (".weight", ".bias")), values)
    finish(writer)


if __name__ == "__main__":
    write_embedding(Path(sys.argv[1], "embedding.gguf"))
    write_chat(Path(sys.argv[1], "chat.gguf"))
