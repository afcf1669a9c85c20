"""Files that real Keras wrote (see keras/make.py), against the outputs that it gave."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import kernellab as kl
from kernellab import golden
from tests.importers.kit import assert_close, refusal

FOLDER = Path(__file__).parent / "keras"
MODELS = ["images", "activations", "branches", "functions", "sequential"]
FILES = [f"{m}_{version}.{suffix}" for m in MODELS for version in (2, 3) for suffix in ("h5", "keras")]
FILES.append("functions_graph.h5")


def recorded(file):
    arrays = np.load(FOLDER / f"{Path(file).stem}.npz")
    return [[arrays[name] for name in arrays.files if name.startswith(side)] for side in ("in", "out")]


def assert_matches(path, builder=None):
    inputs, outputs = recorded(path.name)
    assert_close(kl.load_model(path).compile(builder or golden.Builder())(*inputs), outputs)


def edited(file, folder, change):
    """A copy of an .h5 file, whose config `change` has altered."""
    path = shutil.copy(FOLDER / file, folder / file)
    with h5py.File(path, "r+") as copy:
        config = json.loads(copy.attrs["model_config"])
        change(config)
        copy.attrs["model_config"] = json.dumps(config)
    return path


def layer(config, name):
    return next(entry for entry in config["config"]["layers"] if entry["config"]["name"] == name)


@pytest.mark.parametrize("file", FILES)
def test_outputs_are_those_of_keras(file):
    assert_matches(FOLDER / file)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_outputs_on_the_engine_are_those_of_keras(model):
    import kernellab_engine

    assert_matches(FOLDER / f"{model}_3.keras", kernellab_engine.Builder())


def test_inputs_go_by_name_too():
    (left, right), outputs = recorded("branches_3.keras")
    assert_close(kl.load_model(FOLDER / "branches_3.keras").compile(golden.Builder())(right=right, left=left), outputs)


def test_nodes_are_named_after_layers():
    graph = kl.load_model(FOLDER / "branches_2.h5").graph(recorded("branches_2.h5")[0])
    names = {node.name: node.op.name for node in graph.layers}
    assert len(names) == len(graph.layers)
    assert names["shared"] == names["shared#2"] == names["shared#3"] == names["tower/twice"] == "conv2d"
    assert (names["dense"], names["dense/sigmoid"]) == ("linear", "unary")
    assert graph.batch == 2


def test_layers_become_the_course_operators_where_they_can():
    graph = kl.load_model(FOLDER / "images_3.keras").graph(recorded("images_3.keras")[0])
    names = {node.name: node.op.name for node in graph.layers}
    assert names["up_sampling2d"] == "resize_nearest"
    assert (names["global_max_pooling2d"], names["global_average_pooling2d"]) == ("max_pool2d", "avg_pool2d")


def test_the_content_decides_the_format_not_the_suffix(tmp_path):
    assert_matches(shutil.copy(FOLDER / "sequential_2.h5", tmp_path / "sequential_2.keras"))
    assert_matches(shutil.copy(FOLDER / "sequential_3.keras", tmp_path / "sequential_3.hdf5"))


def test_a_sequential_as_keras_2_0_wrote_it(tmp_path):
    def make_old(config):
        first, *layers = config["config"]["layers"]
        layers[0]["config"]["batch_input_shape"] = first["config"]["batch_input_shape"]
        config["config"] = layers

    assert_matches(edited("sequential_2.h5", tmp_path, make_old))


def test_an_archive_with_the_names_of_keras_2_13_on_windows(tmp_path):
    path, weights = tmp_path / "sequential_2.keras", io.BytesIO()
    with zipfile.ZipFile(FOLDER / path.name) as old, zipfile.ZipFile(path, "w") as new:
        with h5py.File(io.BytesIO(old.read("model.weights.h5"))) as source, h5py.File(weights, "w") as target:
            for name, group in source["layers"].items():
                source.copy(group, target, f"_layer_checkpoint_dependencies\\{name}")
        for name in old.namelist():
            new.writestr(name, weights.getvalue() if name.endswith(".h5") else old.read(name))
    assert_matches(path)


@pytest.mark.parametrize("file", ["unsupported_2.h5", "unsupported_3.keras"])
def test_all_that_is_unsupported_is_named_in_one_message(file):
    assert refusal(FOLDER / file) == (
        "not supported: GRU (in memory); Lambda (in code); Dropout with training=True (in always); "
        "UpSampling2D with interpolation=lanczos3 (in zoom); the activation sin (in wave)"
    )


def test_a_function_is_looked_up_and_never_imported(tmp_path):
    def rename(config):
        layer(config, "tf.math.negative")["config"]["function"] = "io.negative"

    assert "TFOpLambda tf.io.negative" in refusal(edited("functions_2.h5", tmp_path, rename))


def test_a_custom_class_with_a_familiar_name_is_refused(tmp_path):
    path = edited("sequential_3.h5", tmp_path, lambda config: layer(config, "dense").update(module="my.layers"))
    assert "my.layers.Dense (in dense)" in refusal(path)


def test_a_loop_of_layers_is_refused(tmp_path):
    def loop(config):
        layer(config, "shared")["inbound_nodes"][0] = [["shared", 0, 0, {}]]

    assert "layer shared depends on its own output" in refusal(edited("branches_2.h5", tmp_path, loop))


def test_weights_that_do_not_fit_the_config_are_refused(tmp_path):
    path = edited("sequential_2.h5", tmp_path, lambda config: layer(config, "dense")["config"].update(use_bias=False))
    assert refusal(path) == "layer dense needs 1 arrays of weights, but the file has 2"


def test_weights_in_an_unexpected_order_are_refused(tmp_path):
    def thaw(config):
        layer(layer(config, "tower"), "conv2d")["config"]["trainable"] = True

    assert "needs its kernel" in refusal(edited("branches_2.h5", tmp_path, thaw))


def test_deep_nesting_is_refused(tmp_path):
    def nest(config):
        for _ in range(17):
            config["config"] = {"name": "shell", "layers": [dict(config)]}

    assert "nested more than 16 deep" in refusal(edited("sequential_2.h5", tmp_path, nest))


def test_a_huge_layer_is_refused(tmp_path):
    path = edited("sequential_2.h5", tmp_path, lambda c: layer(c, "up_sampling2d")["config"].update(size=[10**9, 1]))
    assert "over the limit" in refusal(path)


@pytest.mark.parametrize("trick", ["link", "storage", "virtual"])
def test_weights_in_another_file_are_not_read(tmp_path, trick):
    path, other = shutil.copy(FOLDER / "sequential_2.h5", tmp_path / "net.h5"), tmp_path / "other.h5"
    with h5py.File(other, "w") as file:
        file["bias"] = np.zeros(3, np.float32)
    with h5py.File(path, "r+") as file:
        group = file["model_weights/dense/dense"]
        del group["bias:0"]
        if trick == "link":
            group["bias:0"] = h5py.ExternalLink(other, "bias")
        elif trick == "storage":
            group.create_dataset("bias:0", (3,), "f4", external=[(str(other), 0, 12)])
        else:
            layout = h5py.VirtualLayout((3,), "f4")
            layout[:] = h5py.VirtualSource(other, "bias", (3,))
            group.create_virtual_dataset("bias:0", layout)
    assert "outside the file" in refusal(path)


@pytest.mark.parametrize(("option", "message"), [({"twist": False}, "twist"), ({"padding": None}, "padding=None")])
def test_an_option_from_a_later_keras_is_refused(tmp_path, option, message):
    def change(config):
        for entry in config["config"]["layers"]:
            entry["config"] |= option if entry["class_name"] == "Conv2D" else {}

    assert f"Conv2D with {message} (in " in refusal(edited("images_3.h5", tmp_path, change))
