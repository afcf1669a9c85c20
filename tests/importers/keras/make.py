"""Writes the Keras files beside it, each with inputs and the outputs that Keras itself gives for them.

The files are committed, so the tests need no TensorFlow. To make them again, in an environment of their own:

    pip install tensorflow-cpu tf_keras keras
    python make.py 2 && python make.py 3 && python make.py graph
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

MODE = sys.argv[1]
if MODE == "3":
    import keras
else:
    import tf_keras as keras
if MODE == "graph":  # as TensorFlow 1.14 to 2.3 did, which wrote TensorFlowOpLayer
    tf.compat.v1.disable_eager_execution()

L = keras.layers
FOLDER = Path(__file__).parent
rng = np.random.default_rng(0)


def images():
    x = keras.Input((7, 10, 4))
    layers = [
        L.Conv2D(3, (3, 2), strides=(2, 3), padding="same", activation="relu"),
        L.Conv2D(2, (2, 3), dilation_rate=(3, 2), padding="same", use_bias=False),
        L.Conv2D(4, 3, groups=2),
        L.DepthwiseConv2D((2, 3), strides=2, padding="same", depth_multiplier=2),
        L.SeparableConv2D(3, (3, 2), dilation_rate=2, depth_multiplier=2, activation="tanh"),
        L.Conv2DTranspose(2, (3, 4), strides=(2, 3), padding="same"),
        L.Conv2DTranspose(2, (2, 3), strides=(3, 2)),
        L.Conv2DTranspose(2, 3, strides=2, padding="same", output_padding=1),
        L.Cropping2D(((1, 2), (3, 0))),
        L.ZeroPadding2D(((1, 0), (2, 3))),
        L.UpSampling2D((2, 3)),
        L.UpSampling2D((3, 2), interpolation="bilinear"),
        L.Resizing(5, 13),
        L.Resizing(9, 4, interpolation="nearest"),
        L.MaxPooling2D((2, 3), strides=(3, 2), padding="same"),
        L.AveragePooling2D((3, 4), strides=2, padding="same"),
        L.AveragePooling2D(2),
        L.GlobalMaxPooling2D(),
        L.GlobalAveragePooling2D(keepdims=True),
        L.BatchNormalization(scale=False),
        L.BatchNormalization(axis=1, center=False, epsilon=0.1),
        L.LayerNormalization(),
        L.Normalization(mean=[1.0, 2, 3, 4], variance=[2.0, 1, 4, 3]),
        L.Rescaling(0.25, -1),
        L.Dense(3),
        L.Permute((3, 1, 2)),
        L.Reshape((5, -1)),
        L.Flatten(),
        L.SpatialDropout2D(0.5),
    ]
    return keras.Model(x, [layer(x) for layer in layers])


def activations():
    x = keras.Input((3, 4, 2))
    names = "linear relu tanh sigmoid hard_sigmoid softmax elu selu softsign softplus swish gelu mish exponential"
    layers = [
        *(L.Activation(name) for name in names.split()),
        L.Activation("leaky_relu"),
        L.Activation("hard_silu") if MODE == "3" else L.ThresholdedReLU(0.7),
        L.LeakyReLU(0.1),
        L.ELU(0.6),
        L.PReLU(shared_axes=[1, 2]),
        L.ReLU(max_value=1.5),
        L.ReLU(max_value=2.0, negative_slope=0.3),
        L.ReLU(max_value=2.0, negative_slope=0.3, threshold=0.5),
        L.ReLU(threshold=0.5),
        L.Softmax(axis=1),
        L.Softmax(axis=[1, 2]),
    ]
    return keras.Model(x, [layer(x) for layer in layers])


def branches():
    """Several inputs, shared layers, and nested models that are shared and partly frozen."""
    left, right = keras.Input((6, 5, 2), name="left"), keras.Input((6, 5, 2), name="right")
    shared, twice = L.Conv2D(2, 3, padding="same", name="shared"), L.Conv2D(2, 1, name="twice")
    inner = keras.Input((6, 5, 2))
    y = L.BatchNormalization()(L.Conv2D(2, 1, trainable=False)(inner))
    tower = keras.Model(inner, [L.BatchNormalization()(L.Conv2D(2, 1)(y)), twice(y)], name="tower")
    stack = keras.Sequential([L.BatchNormalization(), L.Conv2D(2, 1), keras.Sequential([L.Conv2D(2, 1)])], name="stack")
    (a, b), (c, d) = tower(shared(left)), tower(shared(shared(right)))
    e, f = stack(a), stack(twice(c))
    gate = L.Dense(2, activation="sigmoid")(L.GlobalAveragePooling2D()(b))
    merged = [merge()([e, f, b]) for merge in (L.Add, L.Multiply, L.Average, L.Maximum, L.Minimum)]
    others = [L.Subtract()([left, e]), L.Concatenate(axis=1)([e, right]), L.Multiply()([f, gate]), d]
    return keras.Model([left, right], [*merged, *others])


def sequential():
    """Channels first, as far as TensorFlow runs that on a CPU, and then 1-D."""
    first = {"data_format": "channels_first"}
    return keras.Sequential([
        keras.Input((2, 7, 8)),
        L.ZeroPadding2D((1, 2), **first),
        L.Conv2D(3, (3, 2), strides=(1, 2), **first),
        L.BatchNormalization(axis=1),
        L.UpSampling2D((1, 2), **first),
        L.Cropping2D(((1, 0), (0, 2)), **first),
        L.MaxPooling2D(2, **first) if MODE == "3" else L.Conv2D(3, 2, strides=2, **first),
        L.Flatten(**first),
        L.Reshape((9, 5)),
        L.Conv1D(4, 3, padding="causal", dilation_rate=2),
        L.Dense(3),
        L.MaxPooling1D(2),
        L.Dropout(0.5),
        L.Flatten(),
        L.Dense(4, activation="softmax"),
    ])  # fmt: skip


def functions():
    x = keras.Input((4, 6, 2))
    y = L.Conv2D(4, 1)(x)
    results = [y / 255.0, 1.0 - y, y * y + y, -y, y**2.0, y[:, 1:3, ::-2], y[:, :, :, 0], y[:, None, -1]]
    results += [] if MODE == "2" else [y[..., 1:]]  # Keras 2 can't put an ellipsis in a .keras file
    results.append(y * np.array([1, 2, 3, 4], np.float32))
    margins = [[0, 0], [1, 2], [2, 0], [0, 0]]
    if MODE == "3":
        ops = keras.ops
        results += [ops.concatenate([x, y], axis=-1), ops.mean(y, axis=(1, 2)), ops.reshape(y, (-1, 12, 8))]
        results += [ops.transpose(y, (0, 3, 1, 2)), ops.clip(y, -0.5, 1), ops.pad(y, margins, mode="reflect")]
        results += [ops.softmax(y, axis=1), ops.leaky_relu(y), ops.gelu(y), ops.hard_sigmoid(y), ops.relu6(y)]
        results += [*ops.split(y, [1, 3], axis=3), ops.stack([y, y * 2], axis=1), ops.expand_dims(y, 1)]
        results += [ops.max(y, axis=3, keepdims=True), ops.maximum(y, 0.5), ops.pad(y, margins, constant_values=2.0)]
        return keras.Model(x, results)
    results += [tf.concat([x, y], axis=-1), tf.reduce_mean(y, axis=[1, 2]), tf.reshape(y, (-1, 12, 8))]
    results += [tf.transpose(y, (0, 3, 1, 2)), tf.clip_by_value(y, -0.5, 1), tf.pad(y, margins, "REFLECT")]
    results += [tf.nn.softmax(y), tf.nn.leaky_relu(y, alpha=0.1), tf.nn.relu6(y), tf.nn.depth_to_space(y, 2)]
    results += [*tf.split(y, 2, axis=3), tf.stack([y, y * 2], axis=1), tf.expand_dims(y, 1), tf.maximum(y, 0.5)]
    results += [tf.reduce_max(y, axis=3, keepdims=True), tf.pad(y, margins, constant_values=2.0)]
    results += [tf.reshape(y, (tf.shape(y)[0], -1)), tf.squeeze(y[:, :1], axis=1)]
    if MODE == "2":
        results += [tf.image.resize(y, (7, 5)), tf.math.l2_normalize(y, axis=-1), tf.nn.gelu(y), tf.nn.silu(y)]
    return keras.Model(x, results)


def unsupported():
    x = keras.Input((4, 3))
    y = L.Lambda(lambda x: x + 1, name="code")(L.GRU(3, return_sequences=True, name="memory")(x))
    y = L.Dropout(0.5, name="always")(y, training=True)
    y = L.UpSampling2D(interpolation="lanczos3", name="zoom")(L.Reshape((2, 2, 3))(y))
    return keras.Model(x, L.Activation(tf.sin, name="wave")(y))


def save(make, suffixes=("h5", "keras")):
    keras.backend.clear_session()
    model, name = make(), f"{make.__name__}_{MODE}"
    for weight in model.weights:
        low = 0.5 if "variance" in weight.name else -1
        value = rng.uniform(low, 1, tuple(weight.shape)).astype(np.float32)
        weight.assign(value) if MODE == "3" else keras.backend.set_value(weight, value)
    for suffix in suffixes:
        model.save(FOLDER / f"{name}.{suffix}")
    if make is not unsupported:
        inputs = [rng.uniform(-4, 4, (2, *x.shape[1:])).astype(np.float32) for x in model.inputs]
        outputs = tf.nest.flatten(model.predict(inputs if len(inputs) > 1 else inputs[0], verbose=0))
        arrays = {f"in{i}": x for i, x in enumerate(inputs)} | {f"out{i}": y for i, y in enumerate(outputs)}
        np.savez_compressed(FOLDER / f"{name}.npz", **arrays)
    return model


if MODE == "graph":
    save(functions, ["h5"])
else:
    for make in (images, activations, branches, functions):
        save(make)
    save(unsupported, ["h5" if MODE == "2" else "keras"])
    save(sequential).save_weights(FOLDER / f"alone_{MODE}.weights.h5")
