import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import kernellab as kl
from kernellab.cli import main
from kernellab.debugger import kernel_files
from kernellab.debugger.inputs import InputSource
from kernellab.golden import operators as op
from kernellab.runner import CheckerError
from tests.debugger.networks import Native, branched, chain, nudged

DIGITS = kl.datasets.mnist_test()[0]


def run(*args):
    return CliRunner().invoke(main, ["diff", *map(str, args)], catch_exceptions=False)


def test_help_imports_nothing_heavy():
    program = "import sys, kernellab.cli.diff; print({'numpy', 'numba', 'anywidget'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("args", "low", "high"),
    [([], -1, 1), (["-5", "-2.5"], -5, -2.5), (["-1e2"], -100, 1), (["-.5", "--seed", "3", "0"], -0.5, 0)],
)
def test_min_and_max_are_plain_arguments(monkeypatch, args, low, high):
    fed = []
    watching = Native(tonchw1=lambda out: fed.append(out) or out)
    monkeypatch.setattr(kernel_files, "builder_for", lambda kernels: (watching, []))
    assert run("mlp", *args).exit_code == 0
    assert (fed[0].min(), fed[0].max()) == pytest.approx((low, high), abs=(high - low) / 100)


def test_a_mismatch_exits_with_1_and_json_is_all_that_is_printed(monkeypatch, tmp_path):
    monkeypatch.setattr(kernel_files, "builder_for", lambda kernels: (Native(f1=nudged), []))
    result = run("mlp", "--mnist", "--count", 7, "--json", "--html", tmp_path / "page.html")
    plain = json.loads(result.stdout)
    assert (result.exit_code, plain["first_divergence"], plain["samples"]) == (1, "f1", 7)
    assert "f1" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_golden_alone_is_not_passed_off_as_a_test():
    result = run("mlp", "--kernels", "golden")
    assert result.exit_code == 0 and "says nothing about any kernel" in result.output


def test_without_the_engine_the_command_asks_for_kernels(monkeypatch):
    monkeypatch.setattr(kernel_files, "entry_points", lambda group: [])
    result = run("mlp")
    assert result.exit_code == 2 and "--kernels" in result.output


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["net.onnx"], "net.onnx: no such file"),
        (["mlp", "--jsno"], "No such option"),
        (["mlp", "nan"], "not a finite number"),
        (["mlp", "2", "1"], "MIN is 2, which is above MAX"),
        (["mlp", "-1e300", "1e300"], "too wide a range"),
        (["mlp", "--count", "999999999"], "the limit is"),
        (["mlp", "--mnist", "--count", "10001"], "10,000 test digits"),
        (["mlp", "--mnist", "--input", "junk.png"], "not both"),
        (["mlp", "--input", "absent.npz"], "absent.npz: No such file"),
        (["mlp", "--input", "junk.png"], "junk.png: it is neither"),
        (["mlp", "--input", "cut.npz"], "cut.npz: it can't be read"),
        (["mlp", "--input", "pickled.npz"], "pickled.npz: it can't be read"),
        (["mlp", "--input", "other.npz"], "it holds a, b, but the inputs are images"),
        (["mlp", "--shape", "1,x"], "expected sizes"),
        (["mlp", "--shape", "y=1,2"], "there is no input y"),
        (["mlp", "--kernels", "absent.py"], "absent.py: no such file"),
        (["mlp", "--kernels", "junk.ipynb"], "junk.ipynb: it can't be read"),
        (["mlp", "--html", "absent/page.html"], "there is no folder"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(tmp_path, monkeypatch, args, message):
    monkeypatch.chdir(tmp_path)
    for name in ("junk.png", "junk.ipynb"):
        (tmp_path / name).write_bytes(b"junk")
    np.savez("other.npz", a=1, b=2)
    np.savez("pickled.npz", images=np.array([{}]))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "other.npz").read_bytes()[:90])
    result = run(*args)
    assert result.exit_code == 2 and message in result.output and result.output.count("\n") == 1


@pytest.mark.parametrize("target", ["x.npy", "link.html", "kernels.py", "net.onnx.data"])
@pytest.mark.parametrize("command", [["diff", "mlp", "--input", "x.npy", "--html"], ["bench", "x.npy", "--plot"]])
def test_no_output_overwrites_an_input(tmp_path, monkeypatch, command, target):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", DIGITS[:1])
    (tmp_path / "link.html").hardlink_to("x.npy")
    (tmp_path / "kernels.py").write_text("<!doctype html>")
    (tmp_path / "net.onnx.data").write_bytes(b"weights that a model names")
    before = (tmp_path / target).read_bytes()
    result = CliRunner().invoke(main, [*command, target, "--kernels", "kernels.py"])
    assert result.exit_code == 2 and "would overwrite" in result.output
    assert (tmp_path / target).read_bytes() == before


def test_an_earlier_page_is_replaced(tmp_path):
    for _ in range(2):
        assert run("mlp", "--kernels", "golden", "--html", tmp_path / "page.html").exit_code == 0


def test_a_failure_of_the_checker_is_one_line_and_no_verdict(monkeypatch):
    def failing(out):
        raise CheckerError("Traceback:\n  somewhere\nOSError: no room")

    monkeypatch.setattr(kernel_files, "builder_for", lambda kernels: (Native(f1=failing), []))
    result = run("mlp")
    assert (result.exit_code, result.output.count("\n")) == (2, 1) and "no verdict: OSError: no room" in result.output


def test_the_seed_decides_the_noise():
    first, again, other = (InputSource(branched()).uniform(seed)[0] for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


def test_a_shape_can_be_given_where_the_model_has_none():
    (x,) = InputSource(chain(op.relu), shapes={"x": (2, 3, 5)}).uniform()
    assert x.shape == (2, 3, 5)


@pytest.mark.parametrize(
    "shape", [(1, 1, 28, 28), (None, 28, 28, 1), (None, 784), (None, 28, 28), (None, 1, None, None)]
)
def test_digits_take_the_model_s_layout_and_range(shape):
    (x,) = InputSource(chain(op.relu, shape=shape), count=3).digits()
    np.testing.assert_allclose(x.reshape(DIGITS[:3].shape), DIGITS[:3] / 255, rtol=1e-6)


def test_the_course_networks_get_raw_pixels():
    assert (InputSource(kl.datasets.course_cnn()).digits()[0] == DIGITS[:100]).all()


@pytest.mark.parametrize(
    "arrays",
    [{"images": DIGITS[:1], "labels": [7]}, {"x": DIGITS[:1]}, {"x": DIGITS[0]}, {"x": DIGITS[:1, :, :, 0]}],
)
def test_arrays_are_found_by_name_or_alone_and_may_lack_an_axis(tmp_path, arrays):
    np.savez(tmp_path / "x.npz", **arrays)
    (x,) = InputSource(kl.datasets.course_cnn()).read(tmp_path / "x.npz")
    np.testing.assert_array_equal(x, DIGITS[:1].astype(np.float32), strict=True)


def test_several_arrays_go_by_position(tmp_path):
    image, extra = InputSource(branched()).uniform()
    np.savez(tmp_path / "x.npz", image, extra)
    assert [x.tolist() for x in InputSource(branched()).read(tmp_path / "x.npz")] == [image.tolist(), extra.tolist()]


@pytest.mark.parametrize("kind", ["L", "RGB", "RGBA", "P", "16 bits", "turned"])
def test_an_image_is_read_as_a_viewer_shows_it(tmp_path, kind):
    pixels, exif = DIGITS[0, :, :, 0], Image.Exif()
    if kind == "turned":
        image, exif[0x0112] = Image.fromarray(np.rot90(pixels)), 6
    elif kind == "16 bits":
        image = Image.fromarray(pixels.astype(np.uint16) * 257)
    else:
        image = Image.fromarray(pixels).convert(kind)
    image.save(tmp_path / "digit.png", exif=exif)
    assert (InputSource(kl.datasets.course_cnn()).read(tmp_path / "digit.png")[0] == DIGITS[:1]).all()


def test_a_photo_is_resized_into_the_model_s_channels(tmp_path):
    Image.new("RGB", (50, 40), (255, 0, 0)).save(tmp_path / "red.png")
    (x,) = InputSource(chain(op.relu, shape=(1, 3, 6, 8)), -1, 1).read(tmp_path / "red.png")
    assert x.shape == (1, 3, 6, 8) and x.mean(axis=(0, 2, 3)).tolist() == [1, -1, -1]
