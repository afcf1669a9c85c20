"""The names that a released manual shows, or that a stored course uses. Add to these lists, and never take away."""

import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

from kernellab import exercises

OPERATORS = """
    Builder avg_pool2d conv2d conv2d_backward expand_dims linear linear_backward max_pool2d max_pool2d_backward relu
    relu_backward resize_nearest resize_nearest_backward softmax_cross_entropy softmax_cross_entropy_backward
    squeeze
"""
EXERCISES = """
    avg_pool2d conv2d conv2d_backward conv2d_nhwc conv2d_relu cuda_conv2d cuda_conv2d_shared cuda_copy cuda_linear
    cuda_max_pool2d cuda_relu expand_dims im2col linear linear_backward max_pool2d max_pool2d_backward relu
    relu_backward resize_nearest resize_nearest_backward resize_nearest_nhwc softmax_cross_entropy
    softmax_cross_entropy_backward squeeze to_nchw to_nhwc
"""
NAMES = {
    "kernellab": """
        Builder KernellabError assert_kernel check datasets diff exercises explore golden gpu gradcheck load_model
        hide_lines nn plots questions score simd train
    """,
    "kernellab.datasets": "cnn_params course_cnn course_mlp mlp_params mnist_test mnist_train",
    "kernellab.debugger": "BugHunt",
    "kernellab.exercises": "Bug Case Draw Exercise Working exact get load names rounding unpack",
    "kernellab.gpu": "setup",
    "kernellab.nn": """
        AvgPool2d Const Conv2d Conv2dNHWC Custom ExpandDims Flatten Input Input2d Linear MaxPool2d ReLU ResizeNearest
        Softmax Squeeze ToNCHW ToNHWC differentiate
    """,
    "kernellab.plots": """
        attention_maps confusion diagrams feature_maps filters gallery int8_cnn journey learning misses mistakes
        model_attention named_photo next_tokens pixels predictions predictions_cuda predictions_nhwc race result
        roofline saliency speed_by_size speeds tape writing
    """,
    "kernellab.plots.diagrams": """
        attention_blend attention_weights batch_norm cache_blocks cache_lines chain channel_scales channels convolution
        convolution_backward depthwise filter_bank flatten folding fusion hwio im2col int8_neuron int8_padding
        int8_ranges key_value_cache layer_norm layouts linear linear_backward loop_order matrix_product memory_levels
        nchw network neuron panels pooling pooling_backward product_tile quantizing register_tile relu relu_backward
        requantizing residual resize resize_backward softmax stable_softmax statistics strides thread_line
        thread_overlap thread_rows thread_tile thread_windows transformer vectors views
    """,
    "kernellab.pretrained": "GPT2 Unavailable file weights resnet",
    "kernellab.pretrained.resnet": "class_names forward normalized parameters pixels",
    "kernellab.questions": """
        Assembly Autograd FullSize Kernel Labels Logits Optimiser Outputs Reshape Residual Speed Steps Technique Traffic
        assembly autograd blocks built fused_cnn optimiser practice reshaping technique traffic
    """,
    "kernellab.runner": "Fault Kernel KernelError Limits Outcome Session configure pack unpack",
    "kernellab.simd": """
        REGISTERS VECTOR_BITS broadcast fma lanes load load_partial maximum minimum store store_partial total zeros
    """,
    "kernellab_grader.course.config": "configure",
    "kernellab_grader.hidden": "score seed",
    "kernellab.golden": OPERATORS,
    "kernellab_engine": OPERATORS,
}


@pytest.mark.parametrize("module", NAMES)
def test_a_module_keeps_its_names(module):
    assert [name for name in NAMES[module].split() if not hasattr(import_module(module), name)] == []


def test_importing_kernellab_alone_reaches_its_names():
    program = "import sys, kernellab; [getattr(kernellab, name) for name in sys.argv[1:]]; kernellab.plots.diagrams"
    subprocess.run([sys.executable, "-c", program, *NAMES["kernellab"].split()], check=True)


@pytest.mark.parametrize("name", EXERCISES.split())
def test_an_exercise_keeps_its_name(name):
    assert exercises.get(name).name == name


def test_the_module_that_gradescope_runs_keeps_its_name():
    assert find_spec("kernellab_grader.grading.gradescope")


@pytest.mark.parametrize("module", NAMES)
def test_every_name_but_a_number_has_a_docstring_of_its_own(module):
    values = {name: getattr(import_module(module), name) for name in NAMES[module].split()}
    docstrings = {name: value.__doc__ for name, value in values.items() if not isinstance(value, int)}
    # A dataclass that has none is given its signature.
    assert [name for name, text in docstrings.items() if not text or text.startswith(f"{name}(")] == []
