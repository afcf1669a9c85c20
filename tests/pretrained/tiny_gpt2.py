"""A GPT-2 of two blocks and ten words, with seeded weights."""

import json

import numpy as np
from safetensors.numpy import save_file

WORDS = ["the", "cat", "saw", "a", "dog", "$x^$", "<b>", "ran", "red", "end"]
CONFIG = {
    "model_type": "gpt2",
    **{"n_layer": 2, "n_head": 3, "n_embd": 12, "n_positions": 24, "vocab_size": 10, "layer_norm_epsilon": 0.01},
}
BLOCK = {
    **{"ln_1": (12,), "attn.c_attn": (12, 36), "attn.c_proj": (12, 12)},
    **{"ln_2": (12,), "mlp.c_fc": (12, 48), "mlp.c_proj": (48, 12)},
}


def save(folder, **settings):
    rng = np.random.RandomState(3)  # Its numbers are the same in every version of NumPy.
    shapes = {"wte.weight": (10, 12), "wpe.weight": (24, 12), "ln_f.weight": (12,), "ln_f.bias": (12,)}
    for block in range(2):
        for name, shape in BLOCK.items():
            shapes |= {f"h.{block}.{name}.weight": shape, f"h.{block}.{name}.bias": shape[-1:]}
    sizes = {name: 0.1 if "bias" in name else 0.3 if ".c_" in name else 1 for name in shapes}
    weights = {f"transformer.{name}": np.float32(rng.normal(0, sizes[name], shape)) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    vocabulary = {"type": "WordLevel", "vocab": {word: at for at, word in enumerate(WORDS)}, "unk_token": "end"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": vocabulary,
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(CONFIG | settings))
    return folder
