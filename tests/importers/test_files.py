"""Files that hold no model, or only part of one."""

import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper

import kernellab as kl
from kernellab import golden
from tests.importers.kit import onnx_model, refusal, saved
from tests.importers.test_keras import FOLDER

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12345\n"
NODES = [helper.make_node("Conv", ["x", "w"], ["c"], pads=[1, 1, 1, 1]), helper.make_node("Softmax", ["c"], ["y"])]
ONNX = onnx_model(NODES, w=np.ones((1, 2, 2, 2), np.float32)).SerializeToString()


@pytest.mark.parametrize("suffix", ["onnx", "h5", "keras"])
@pytest.mark.parametrize(
    ("text", "says"), [(POINTER, "Git LFS pointer"), ("", "empty"), ("\n<!DOCTYPE html><html>", "web page")]
)
def test_a_failed_download(tmp_path, suffix, text, says):
    path = tmp_path / f"net.{suffix}"
    path.write_text(text, encoding="utf-8")
    assert says in refusal(path)


@pytest.mark.parametrize("file", ["sequential_2.h5", "sequential_3.keras", "net.onnx"])
def test_a_file_cut_short_anywhere(tmp_path, file):
    whole = ONNX if file == "net.onnx" else (FOLDER / file).read_bytes()
    for length in {*range(1, len(whole), len(whole) // 150 + 1), len(whole) - 1}:
        (tmp_path / file).write_bytes(whole[:length])
        assert "truncated" in refusal(tmp_path / file)


@pytest.mark.parametrize("version", [2, 3])
def test_weights_alone(version):
    assert "weights alone" in refusal(FOLDER / f"alone_{version}.weights.h5")


def test_other_things(tmp_path):
    assert "no such file" in refusal(tmp_path / "net.onnx")
    assert "folder" in refusal(tmp_path)
    assert "neither" in refusal(FOLDER / "make.py")
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"] = [1, 2]
    assert "no Keras model" in refusal(tmp_path / "data.h5")
    with zipfile.ZipFile(tmp_path / "net.pt", "w") as archive:
        archive.writestr("net/data.pkl", "")
    assert "PyTorch checkpoint" in refusal(tmp_path / "net.pt")


def test_a_config_that_unpacks_to_too_much(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.keras", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("config.json", " " * (33 << 20))
    assert refusal(tmp_path / "net.keras") == "config.json takes 33 MiB, and the limit is 32 MiB"


@settings(max_examples=300)
@given(st.integers(0, len(ONNX) - 1), st.integers(0, 255))
def test_a_damaged_byte_gives_a_model_or_a_message(tmp_path_factory, place, byte):
    path = tmp_path_factory.getbasetemp() / "damaged.onnx"
    path.write_bytes(ONNX[:place] + bytes([byte]) + ONNX[place + 1 :])
    try:
        assert kl.load_model(path).output_names
    except kl.KernellabError as error:
        assert str(error).startswith(f"{path}: ")


def with_external_weights(folder, location):
    folder.mkdir(exist_ok=True)
    model = onnx_model([helper.make_node("Mul", ["x", "w"], ["y"])], shape=[4], w=np.zeros(4, np.float32))
    (weight,) = model.graph.initializer
    weight.ClearField("raw_data")
    weight.data_location = weight.EXTERNAL
    weight.external_data.add(key="location", value=str(location))
    weight.external_data.add(key="offset", value="16")
    return saved(model, folder)


def test_external_data(tmp_path):
    path, data = with_external_weights(tmp_path, "weights.bin"), tmp_path / "weights.bin"
    assert "weights.bin, which is missing" in refusal(path)
    data.write_bytes(bytes(20))
    assert "weights.bin, which is truncated" in refusal(path)
    data.write_text(POINTER, encoding="utf-8")
    assert "Git LFS pointer" in refusal(path)
    np.arange(10, dtype="<f4").tofile(data)
    assert kl.load_model(path).compile(golden.Builder())(np.ones(4)).tolist() == [4, 5, 6, 7]


def test_external_data_outside_the_folder_is_not_read(tmp_path):
    outside, folder = tmp_path / "outside.bin", tmp_path / "model"
    outside.write_bytes(bytes(64))
    folder.mkdir()
    (folder / "link.bin").symlink_to(outside)
    for location in ["../outside.bin", "..\\outside.bin", outside, "link.bin"]:
        assert "outside the model's folder" in refusal(with_external_weights(folder, location))


@pytest.mark.parametrize(("file", "module", "extra"), [("net.onnx", "onnx", "onnx"), ("net.h5", "h5py", "keras")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, file, module, extra):
    (tmp_path / file).write_bytes(ONNX if extra == "onnx" else (FOLDER / "sequential_2.h5").read_bytes())
    monkeypatch.setitem(sys.modules, module, None)
    assert f"extra '{extra}'. Run: pip install \"{module}>=" in refusal(tmp_path / file)


def test_neither_extra_is_imported_until_a_file_needs_it():
    code = "import sys, kernellab.importers; sys.exit('onnx' in sys.modules or 'h5py' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
