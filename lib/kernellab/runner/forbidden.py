"""Code that a kernel may not hand its work to."""

from pathlib import Path
from typing import Any

from kernellab.faults import Diagnosis, Fault

# These know the expected values. A notebook may use them, but the child refuses to import them.
ANSWER_MODULES = ("kernellab.golden", "kernellab.exercises", "kernellab.checker")
FORBIDDEN_MODULES = (
    *ANSWER_MODULES,
    *("kernellab.Builder", "kernellab.nn", "kernellab_engine", "kernellab_grader"),
    *("scipy", "torch", "torchvision", "tensorflow", "keras", "jax", "jaxlib", "onnx", "onnxruntime", "cupy", "mlx"),
    *("sklearn", "skimage", "cv2", "PIL", "pandas", "numexpr", "opt_einsum", "tinygrad"),
)


def answer_paths() -> list[Path]:
    """The folder or file of each of `ANSWER_MODULES`. A name that has none is an error, since it would hide nothing."""
    paths = []
    for name in ANSWER_MODULES:
        folder = Path(__file__).resolve().parents[2].joinpath(*name.split("."))
        # A folder that holds only __pycache__ is what a move leaves behind.
        path = folder if (folder / "__init__.py").is_file() else folder.with_suffix(".py")
        if not path.exists():
            raise RuntimeError(f"{name} is to be hidden from students' code, but there is no such module")
        paths.append(path)
    return paths


def within(name: str, packages: tuple[str, ...]) -> str | None:
    """The one of `packages` that the dotted name lies in."""
    return next((package for package in packages if f"{name}.".startswith(f"{package}.")), None)


def borrowed(library: str, **location: Any) -> Fault:
    message = f"Your function hands its work to {library}."
    return Fault(Diagnosis.BORROWED, message, "Write the arithmetic yourself.", **location)
