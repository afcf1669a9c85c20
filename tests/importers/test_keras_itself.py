"""Layers with randomly drawn options, saved by the installed Keras and compared with what it computes."""

import os
import random
import warnings

import numpy as np
import pytest

import kernellab as kl
from kernellab import golden
from kernellab.importers.from_keras.layers import ACTIVATIONS, LAYERS
from tests.importers.kit import refusal

DRAWS = int(os.environ.get("KERNELLAB_KERAS_DRAWS", 3))
IMAGE, SIGNAL = (2, 6, 7, 4), (2, 6, 4)

FORMAT = {"data_format": ["channels_last", "channels_first"]}
AXIS = [-1, 1, 2, -2]
AXES = [*AXIS, [1, 2], [1, -1]]
SWITCH = [False, True]
WEIGHTED = {"use_bias": SWITCH, "activation": [None, *(name for name in ACTIVATIONS if not name.endswith("_v2"))]}
NORMS = {"axis": AXES, "epsilon": [1e-3, 0.5], "center": SWITCH, "scale": SWITCH}


def windowed(size, pairs):
    """The options of the layers that come in 1D and 2D."""
    sizes = [1, 2, 3, *pairs]
    conv = {"kernel_size": sizes, "strides": [1, *sizes], "dilation_rate": [1, 1, 2], **FORMAT, **WEIGHTED}
    conv |= {"padding": ["valid", "same"]}
    pool = {"pool_size": sizes, "strides": [None, *sizes], "padding": ["valid", "same"], **FORMAT}
    margins = [1, (0, 2), *[((1, 0), (2, 1))] * bool(pairs)]
    resizing = {"interpolation": ["nearest", "bilinear"], **FORMAT} if pairs else {}
    return {
        f"Conv{size}": conv | {"filters": [2, 4], "groups": [1, 2], "padding": ["valid", "same", "causal"]},
        f"Conv{size}Transpose": conv | {"filters": [3], "output_padding": [None, None, 1]},
        f"DepthwiseConv{size}": conv | {"depth_multiplier": [1, 2]},
        f"SeparableConv{size}": conv | {"filters": [3], "depth_multiplier": [1, 2]},
        f"MaxPooling{size}": pool,
        f"AveragePooling{size}": pool,
        f"GlobalMaxPooling{size}": {"keepdims": SWITCH, **FORMAT},
        f"GlobalAveragePooling{size}": {"keepdims": SWITCH, **FORMAT},
        f"ZeroPadding{size}": {"padding": margins, **FORMAT},
        f"Cropping{size}": {"cropping": margins, **(FORMAT if pairs else {})},
        f"UpSampling{size}": {"size": sizes, **resizing},
        f"SpatialDropout{size}": {"rate": [0.5]},
    }


OPTIONS = {
    **windowed("1D", []),
    **windowed("2D", [(2, 3)]),
    **{name: {} for name in ("Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract", "Identity", "RandomFlip")},
    **{name: {"rate": [0.5], "seed": [None, 1]} for name in ("Dropout", "AlphaDropout", "GaussianDropout")},
    **{name: {"factor": [0.3]} for name in ("RandomBrightness", "RandomContrast", "RandomRotation")},
    **{name: {"height_factor": [0.2], "width_factor": [0.3]} for name in ("RandomTranslation", "RandomZoom")},
    "Activation": {"activation": WEIGHTED["activation"][1:]},
    "ActivityRegularization": {"l1": [0.1]},
    "BatchNormalization": NORMS | {"axis": AXIS, "momentum": [0.5, 0.99]},
    "Concatenate": {"axis": AXIS},
    "Dense": {"units": [1, 3], **WEIGHTED},
    "ELU": {"alpha": [1.0, 0.3]},
    "Flatten": FORMAT,
    "GaussianNoise": {"stddev": [1.0]},
    "LayerNormalization": NORMS,
    "LeakyReLU": {"negative_slope": [0.0, 0.3, 2.0]},
    "Normalization": {"axis": [None, *AXES], "invert": SWITCH},
    "Permute": {"dims": [(2, 1, 3), (3, 1, 2)]},
    "PReLU": {"shared_axes": [None, [1], [1, 2]]},
    "ReLU": {"max_value": [None, 0.2, 0.8], "negative_slope": [0.0, 0.2], "threshold": [0.0, 0.4]},
    "RepeatVector": {"n": [1, 3]},
    "Rescaling": {"scale": [2.0, [1.0, 2.0, 3.0, 4.0]], "offset": [0.0, -1.0, [4.0, 3.0, 2.0, 1.0]]},
    "Reshape": {"target_shape": [(-1,), (7, -1, 2)]},
    "Resizing": {"height": [3, 6, 11], "width": [5, 14], "interpolation": ["bilinear"], **FORMAT},
    "Softmax": {"axis": [None, *AXES]},
    "ops.softmax": {"axis": [None, *AXES]},
    "ops.log_softmax": {"axis": [None, *AXES]},
    **{f"ops.{name}": {"axis": [None, *AXES], "keepdims": SWITCH} for name in ("sum", "mean", "max", "min")},
    "ops.clip": {"x_min": [-0.5, 0.0], "x_max": [0.3]},
    "ops.elu": {"alpha": [1.0, 0.3]},
    "ops.expand_dims": {"axis": AXIS},
    "ops.gelu": {"approximate": SWITCH},
    "ops.leaky_relu": {"negative_slope": [0.2, 0.5]},
    "ops.pad": {"pad_width": [((0, 0), (1, 2), (0, 1), (0, 0))], "mode": ["constant", "reflect"]},
    "ops.transpose": {"axes": [None, (0, 2, 3, 1)]},
}
MERGING = {"Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply", "Subtract"}


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setenv("KERAS_BACKEND", "torch")
        patch.setenv("KERAS_HOME", str(tmp_path_factory.mktemp("keras")))
        import keras

        yield keras


def saved(keras, path, make, *shapes):
    """Saves the model of `make` with random weights. Returns inputs, and Keras's output for them."""
    rng = np.random.default_rng(0)
    inputs = [keras.Input(shape[1:]) for shape in shapes]
    model = keras.Model(inputs, make(inputs if len(inputs) > 1 else inputs[0]))
    for weight in model.weights:
        weight.assign(rng.uniform(0.1 if "variance" in weight.name else -1, 1, weight.shape))
    for layer in model.layers:
        layer.finalize_state() if hasattr(layer, "finalize_state") else None
    arrays = [rng.uniform(-2, 2, shape).astype(np.float32) for shape in shapes]
    expected = keras.ops.convert_to_numpy(model(arrays, training=False))
    model.save(path)
    return arrays, expected


def assert_same(path, arrays, expected, what=""):
    got = kl.load_model(path).compile(golden.Builder())(*arrays)
    assert got.shape == expected.shape, what
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5, err_msg=what)


def test_every_layer_is_drawn():
    assert LAYERS.keys() - OPTIONS.keys() == {"ThresholdedReLU"}  # Keras 3 has none.


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", OPTIONS)
def test_random_options_give_keras_s_values(keras, tmp_path, kind):
    draw, compared = random.Random(kind), 0
    shapes = [SIGNAL if "1D" in kind else (2, 5) if kind == "RepeatVector" else IMAGE] * (1 + (kind in MERGING))
    for _ in range(10 * DRAWS):
        options = {key: draw.choice(values) for key, values in OPTIONS[kind].items()}
        path = tmp_path / draw.choice(["model.keras", "model.h5"])

        def make(x, options=options):
            if kind.startswith("ops."):
                return getattr(keras.ops, kind.removeprefix("ops."))(x, **options)
            return getattr(keras.layers, kind)(**options)(x)

        try:
            arrays, expected = saved(keras, path, make, *shapes)
        except (ValueError, TypeError, RuntimeError):  # Keras itself refuses some combinations.
            continue
        assert_same(path, arrays, expected, f"{options} in {path.name}")
        compared += 1
        if compared == (DRAWS if OPTIONS[kind] else 1):
            return
    pytest.fail("Keras refused nearly every draw")


@pytest.fixture
def channels_first(keras):
    keras.config.set_image_data_format("channels_first")
    yield
    keras.config.set_image_data_format("channels_last")


def test_rescaling_follows_channels_first_or_says_that_it_cannot_tell(keras, channels_first, tmp_path):
    path, layer = tmp_path / "model.keras", keras.layers.Rescaling([1.0, 2.0, 3.0], 0.5)
    assert_same(path, *saved(keras, path, layer, (2, 3, 4, 5)))
    saved(keras, path, layer, (2, 3, 4, 3))
    with pytest.raises(kl.KernellabError, match="fit both the first and the last axis"):
        kl.load_model(path)


def test_lora_is_read_from_an_archive_and_named_in_an_h5_file(keras, tmp_path):
    layer = keras.layers.Dense(3, lora_rank=2, name="tuned")
    assert_same(tmp_path / "a.keras", *saved(keras, tmp_path / "a.keras", layer, (2, 5)))
    saved(keras, tmp_path / "a.h5", layer, (2, 5))
    assert "LoRA in an .h5 file (in tuned)" in refusal(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda keras: keras.layers.Rescaling(2.0, dtype="int32"), "Rescaling with dtype"),
        (lambda keras: keras.layers.BatchNormalization(renorm=True), "BatchNormalization with renorm"),
        (lambda keras: lambda x: keras.ops.max(x, axis=1, initial=0.5), "Max with initial"),
        (lambda keras: lambda x: keras.ops.convert_to_tensor(x, "int32"), "ConvertToTensor with dtype=int32"),
    ],
)
def test_an_option_that_is_not_read_is_refused(keras, tmp_path, make, message):
    saved(keras, tmp_path / "model.keras", make(keras), (2, 5))
    assert message in refusal(tmp_path / "model.keras")
