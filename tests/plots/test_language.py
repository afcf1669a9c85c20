import numpy as np
import pytest
from huggingface_hub import constants
from numba import njit

import kernellab as kl
from kernellab.pretrained import GPT2
from tests.pretrained import tiny_gpt2


@njit
def unwritten(x):
    raise NotImplementedError()


@njit
def no_norm(x, scale, shift, epsilon):
    return x.copy()


@njit
def own_value(q, k, v):
    return v.copy()


@njit
def counts(x):
    return x.size


WRONG = {"softmax": counts, "layer_norm": no_norm, "causal_attention": own_value}


def test_wrong_kernels_write_and_are_named(tmp_path):
    model = GPT2(tiny_gpt2.save(tmp_path))
    shown = kl.plots.writing(model, "<b> cat", 3, **WRONG)
    assert len(shown.text.split()) == 3 and "<b>" not in shown._repr_html_()
    assert "9 went through" in shown.caption and "layer_norm in 15 of 15 calls" in shown.caption
    assert "your softmax didn't get through" in repr(kl.plots.next_tokens(model, "cat", **WRONG))


def test_with_no_network_a_note_says_so_but_only_once_the_kernels_are_written(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    assert repr(kl.plots.writing(GPT2(), "cat", **WRONG)).startswith("The model isn't available, and no points")
    blank = kl.plots.writing(GPT2(), "cat", **WRONG | {"softmax": unwritten})
    assert repr(blank) == "No picture yet: your softmax isn't written yet."


def test_a_map_says_where_each_word_attends():
    q, k = 9 * np.eye(3, k=-1)[None], np.eye(3)[None]
    assert "head 0: a to a, $x^$ to a, c to $x^$." in kl.plots.attention_maps(["a", "$x^$", "c"], q, k).alt
    with pytest.raises(kl.KernellabError, match=r"must both be \(heads, 2, size\)"):
        kl.plots.attention_maps(["a", "b"], q, k)
