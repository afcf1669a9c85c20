"""GPT-2, a model that writes text. Layer norm, attention and softmax are the caller's kernels. NumPy does the rest."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from kernellab.errors import KernellabError
from kernellab.pretrained import hub

Array = np.ndarray
Kernel = Callable[..., Any]

# The settings that would change the arithmetic, as GPT-2 has them.
_SETTINGS = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


class GPT2:
    """A model of the GPT-2 family. Its files are fetched at first use, which may raise `Unavailable`.

    source: a name on the Hugging Face hub, or a folder that holds config.json, tokenizer.json and model.safetensors.

    Its methods take kernels with the signatures of lesson 14, and give them C-contiguous arrays of float32.
    """

    def __init__(self, source: hub.Source = "distilbert/distilgpt2") -> None:
        self.source = source

    def __repr__(self) -> str:
        return f"GPT2({str(self.source)!r})"

    def encode(self, text: str) -> list[int]:
        """The numbers of the tokens in `text`."""
        return self._tokenizer.encode(text).ids

    def decode(self, tokens: Sequence[int]) -> str:
        """The text that these tokens spell."""
        return self._tokenizer.decode(list(tokens), skip_special_tokens=False)

    def logits(self, tokens: Sequence[int], *, layer_norm: Kernel, causal_attention: Kernel) -> Array:
        """A score for each token that might follow these: (vocabulary,)."""
        return self._run(tokens, 0, layer_norm, lambda block, q, k, v: causal_attention(q, k, v))

    def write(
        self,
        tokens: Sequence[int],
        *,
        softmax: Kernel,
        layer_norm: Kernel,
        causal_attention: Kernel,
        cached_attention: Kernel | None = None,
        temperature: float = 0,
        seed: int = 0,
    ) -> Iterator[tuple[int, Array]]:
        """Yield each next token, with the logits (vocabulary,) that chose it, until the text ends or fills the model.

        cached_attention: with it, only the newest token goes through the model. Without it, all do, each time.
        temperature: 0 takes the likeliest token. Above 0, the token is drawn from softmax(logits / temperature).
        """
        if not 0 <= temperature < np.inf:
            raise KernellabError(f"the temperature must be a number, 0 or more, not {temperature}")
        tokens, rng = list(tokens), np.random.default_rng(seed)
        cache: dict[int, Sequence[Array]] = {}

        def attend(block: int, q: Array, k: Array, v: Array) -> Array:
            if cached_attention and block in cache:
                out, *cache[block] = cached_attention(q[:, 0], k[:, 0], v[:, 0], *cache[block])
                return out[:, None]
            cache[block] = k, v
            return causal_attention(q, k, v)

        for step in count():
            logits = self._run(tokens, len(tokens) - 1 if cached_attention and step else 0, layer_norm, attend)
            token = int(logits.argmax())
            if temperature:
                chances = softmax(logits[None] / np.float32(temperature))[0].cumsum(dtype=np.float64)
                token = int((chances > rng.random() * chances[-1]).argmax())
            if token == self._config.get("eos_token_id"):
                return
            yield token, logits
            tokens.append(token)
            if len(tokens) > self._config["n_positions"]:
                return

    def _run(self, tokens: Sequence[int], start: int, layer_norm: Kernel, attend: Kernel) -> Array:
        """The last token's logits. Only the tokens from `start` on go through the blocks."""
        config = self._config
        if not 0 < len(tokens) <= config["n_positions"]:
            raise KernellabError(f"{self.source} takes 1 to {config['n_positions']} tokens, not {len(tokens)}")
        weights = self._weights

        def norm(name: str, x: Array) -> Array:
            return layer_norm(x, weights[f"{name}.weight"], weights[f"{name}.bias"], config["layer_norm_epsilon"])

        def linear(name: str, x: Array) -> Array:
            return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

        x = weights["wte.weight"][list(tokens[start:])] + weights["wpe.weight"][start : len(tokens)]
        for block in range(config["n_layer"]):
            qkv = linear(f"h.{block}.attn.c_attn", norm(f"h.{block}.ln_1", x))
            q, k, v = np.ascontiguousarray(qkv.reshape(len(x), 3, config["n_head"], -1).transpose(1, 2, 0, 3))
            x = x + linear(f"h.{block}.attn.c_proj", attend(block, q, k, v).transpose(1, 0, 2).reshape(x.shape))
            x = x + linear(f"h.{block}.mlp.c_proj", _gelu(linear(f"h.{block}.mlp.c_fc", norm(f"h.{block}.ln_2", x))))
        return weights["wte.weight"] @ norm("ln_f", x[-1:])[0]

    @cached_property
    def _config(self) -> dict[str, Any]:
        path = hub.file(self.source, "config.json")
        try:
            config = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise hub.Unavailable(f"{path}: it can't be read as a model's settings ({error})") from error
        if others := [f"{key} is {config[key]}" for key, usual in _SETTINGS.items() if config.get(key, usual) != usual]:
            raise hub.Unavailable(f"{path}: this isn't GPT-2, because its {', and its '.join(others)}")
        if missing := {"n_layer", "n_head", "n_positions", "layer_norm_epsilon"} - set(config):
            raise hub.Unavailable(f"{path}: this isn't GPT-2, because it lacks {', '.join(sorted(missing))}")
        return config

    @cached_property
    def _weights(self) -> dict[str, Array]:
        stored = hub.weights(self.source).items()
        weights = {name.removeprefix("transformer."): array.astype(np.float32, copy=False) for name, array in stored}
        if missing := {"wte.weight", "ln_f.weight", f"h.{self._config['n_layer'] - 1}.ln_1.weight"} - set(weights):
            raise hub.Unavailable(f"{self.source}: its model.safetensors lacks {', '.join(sorted(missing))}")
        return weights

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizers, path = hub.imported("tokenizers"), hub.file(self.source, "tokenizer.json")
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(path))
            # Version 1 added this step. Someone who also has the package transformers is held to an earlier one.
            return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        except Exception as error:  # The library raises nothing narrower.
            raise hub.Unavailable(f"{path}: it can't be read as a tokenizer ({error})") from error


def _gelu(x: Array) -> Array:
    """A ReLU with a rounded corner."""
    return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))
