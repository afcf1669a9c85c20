"""Code that a kernel may not hand its work to."""

from typing import Any

from kernellab.runner.outcome import Fault

# These know the expected values. A notebook may use them, but the child refuses to import them.
ANSWER_MODULES = ("kernellab.golden", "kernellab.exercises", "kernellab.checker", "kernellab.operators")
LENDERS = (
    *ANSWER_MODULES,
    *("kernellab.Builder", "kernellab.builder", "kernellab.nn", "kernellab_engine", "kernellab_grader"),
    *("scipy", "torch", "torchvision", "tensorflow", "keras", "jax", "jaxlib", "onnx", "onnxruntime", "cupy", "mlx"),
    *("sklearn", "skimage", "cv2", "PIL", "pandas", "numexpr", "opt_einsum", "tinygrad"),
)


def within(name: str, packages: tuple[str, ...]) -> str | None:
    """The one of `packages` that the dotted name lies in."""
    return next((package for package in packages if f"{name}.".startswith(f"{package}.")), None)


def borrowed(lender: str, **place: Any) -> Fault:
    return Fault(
        "borrowed", f"Your function hands its work to {lender}.", hint="Write the arithmetic yourself.", **place
    )
