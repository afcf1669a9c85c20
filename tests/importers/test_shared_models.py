"""Models that other people trained and saved, against the outputs of their own frameworks."""

import json

import numpy as np
import pytest

import kernellab as kl
from kernellab import datasets, golden

MNIST = ["mnist_zoo.onnx", "mnist_burn.onnx", "mnist_valid.h5", "mnist_same.h5", "mnist_dw.h5", "mnist_resnet.h5"]
ROBOTS = ["ball_classify", "players_deeptector", "field_boundary", "bop", "ball_multihead"]
FILES = [*MNIST, *(f"{name}.{suffix}" for name in ROBOTS for suffix in ("h5", "onnx"))]


@pytest.fixture(scope="module")
def manifest(shared):
    entries = json.loads((shared / "models/manifest.json").read_text(encoding="utf-8"))
    return {entry["file"]: entry for entry in entries}


def noise(entry, batch=1):
    rng = np.random.default_rng(0)
    return [rng.uniform(i["low"], i["high"], [batch, *i["shape"][1:]]).astype(np.float32) for i in entry["inputs"]]


def test_every_shared_model_is_tested(manifest):
    assert sorted(manifest) == sorted(FILES)


@pytest.mark.parametrize("file", FILES)
def test_outputs_match_the_recorded_ones(shared, manifest, builder, file):
    expected, inputs = np.load(shared / f"models/{file}.expected.npz"), noise(manifest[file])
    assert np.isclose(inputs[0].sum(dtype=np.float64), expected["input_sum"], rtol=1e-12)
    got = kl.load_model(shared / "models" / file).compile(builder)(*inputs)
    assert got.shape == expected["out0"].shape
    np.testing.assert_allclose(got, expected["out0"], rtol=1e-4, atol=1e-5 * np.abs(expected["out0"]).max())


@pytest.mark.parametrize("file", FILES)
def test_a_batch_gives_what_its_samples_give(shared, manifest, file):
    run, (x,) = kl.load_model(shared / "models" / file).compile(golden.Builder()), noise(manifest[file], batch=2)
    np.testing.assert_allclose(run(x), np.concatenate([run(x[:1]), run(x[1:])]), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("file", FILES)
def test_layers_have_their_own_names_and_few_are_transposes(shared, manifest, file):
    graph = kl.load_model(shared / "models" / file).graph(noise(manifest[file]))
    assert len({node.name for node in graph.layers}) == len(graph.layers)
    assert sum(node.op.name == "transpose" for node in graph.layers) <= 2


@pytest.mark.slow
@pytest.mark.takes_turns(3)
@pytest.mark.parametrize("file", MNIST)
def test_mnist_accuracy_is_the_recorded_one(shared, manifest, builder, file):
    (images, labels), entry = datasets.mnist_test(), manifest[file]
    x = (images * entry["mnist"]["scale"] + entry["mnist"]["offset"]).astype(np.float32)
    scores = kl.load_model(shared / "models" / file).compile(builder)(x.reshape(-1, *entry["inputs"][0]["shape"][1:]))
    assert (scores.argmax(axis=1) == labels).sum() == round(entry["mnist"]["accuracy"] * len(labels))
