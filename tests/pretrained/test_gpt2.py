"""The expected numbers are from transformers 5.27.1 on PyTorch 2.13: GPT2LMHeadModel.generate, greedy, in float32."""

import sys
from itertools import islice

import numpy as np
import pytest

import kernellab as kl
from kernellab.pretrained import GPT2, Unavailable
from tests.pretrained import tiny_gpt2

with_and_without_cache = pytest.mark.parametrize("cache", [[], ["cached_attention"]])


def written(model, prompt, count, cache=(), **options):
    kernels = {name: kl.exercises.get(name).golden for name in ["softmax", "layer_norm", "causal_attention", *cache]}
    steps = list(islice(model.write(model.encode(prompt), **kernels, **options), count))
    return [token for token, _ in steps], np.array([logits for _, logits in steps])


@with_and_without_cache
def test_a_tiny_model_agrees_with_transformers(tmp_path, cache):
    tokens, logits = written(GPT2(tiny_gpt2.save(tmp_path)), "the cat saw", 10, cache)
    assert tokens == [8, 1, 5, 7, 5, 6, 6, 8, 6, 8]
    first = [-2.50365, -2.98734, 1.3056, -6.4623, -1.24317, -1.00283, 1.39741, -5.09393, 3.03352, 1.77625]
    last = [-2.59178, -1.45421, 0.93643, -5.82705, -2.61361, 1.41897, 1.33114, -2.66406, 4.2028, 1.41432]
    np.testing.assert_allclose(logits[[0, -1]], [first, last], atol=5e-5)


@pytest.mark.slow
def test_distilgpt2_agrees_with_transformers():
    model = GPT2()
    try:
        assert model.encode("Once upon a time") == [7454, 2402, 257, 640]
    except Unavailable as error:
        pytest.skip(str(error))
    for cache in ([], ["cached_attention"]):
        tokens, logits = written(model, "Once upon a time", 12, cache)
        assert model.decode(tokens) == " of war, the United States was the only country in the"
        expected = [[-50.24790, -44.02309, -51.24141], [-46.14540, -30.63359, -45.92522]]
        np.testing.assert_allclose(logits[[0, -1]][:, [0, 262, 50256]], expected, atol=1e-3)


def test_tokens_are_drawn_by_their_probabilities(tmp_path):
    model = GPT2(tiny_gpt2.save(tmp_path))
    kernels = {name: kl.exercises.get(name).golden for name in ["softmax", "layer_norm", "causal_attention"]}
    tokens, logits = zip(*(next(model.write([0], **kernels, temperature=2, seed=s)) for s in range(600)), strict=True)
    powers = np.exp(logits[0] / 2)
    np.testing.assert_allclose(np.bincount(tokens, minlength=10) / 600, powers / powers.sum(), atol=0.05)


@with_and_without_cache
def test_writing_stops_at_the_end_token_or_when_the_model_is_full(tmp_path, cache):
    assert len(written(GPT2(tiny_gpt2.save(tmp_path)), "the cat saw", 99, cache)[0]) == 22
    assert written(GPT2(tiny_gpt2.save(tmp_path, eos_token_id=7)), "the cat saw", 99, cache)[0] == [8, 1, 5]


@pytest.mark.parametrize(
    ("prompt", "settings", "temperature", "says"),
    [
        ("", {}, 0, "takes 1 to 24 tokens, not 0"),
        ("cat " * 25, {}, 0, "takes 1 to 24 tokens, not 25"),
        ("cat", {}, -1, "temperature must be"),
        ("cat", {"activation_function": "relu"}, 0, "config.json: this isn't GPT-2.*activation_function is relu"),
        ("cat", {"n_layer": 3}, 0, "lacks h.2.ln_1.weight"),
    ],
)
def test_bad_input_is_named(tmp_path, prompt, settings, temperature, says):
    with pytest.raises(kl.KernellabError, match=says):
        written(GPT2(tiny_gpt2.save(tmp_path, **settings)), prompt, 1, temperature=temperature)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tiny_gpt2.save(tmp_path) / name).write_text("{")
    with pytest.raises(Unavailable, match=f"{name}: it can't be read"):
        written(GPT2(tmp_path), "cat", 1)


def test_a_missing_package_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(Unavailable, match=r"pip install.*tokenizers"):
        GPT2(tmp_path).encode("cat")
