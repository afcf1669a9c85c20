"""What kind of statement a notebook's cell has: one that defines something, or one that only shows it."""

import ast
import re

_CHECK = re.compile(r"((kl|kernellab)\.)?(check|score|assert_kernel)")
_DEMONSTRATION = re.compile(r"(kl|kernellab)\.(check|score|assert_kernel|gradcheck|diff|explore|(plots|questions)\..+)")


def called_names(statement: ast.stmt) -> set[str]:
    """What it calls, such as `f` and `np.sum`."""
    return {_dotted(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call)}


def is_check(statement: ast.stmt) -> bool:
    """Whether it is a bare `kl.check(...)`, `kl.score(...)` or the like."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and bool(_CHECK.fullmatch(_dotted(call.func)))


def is_demonstration(statement: ast.stmt) -> bool:
    """Whether it only shows a check or a picture to the student."""
    is_bare = isinstance(statement, ast.Expr | ast.Assert)
    return is_bare and any(map(_DEMONSTRATION.fullmatch, called_names(statement)))


def is_definition(statement: ast.stmt) -> bool:
    """Whether it gives something a name and can take no time: `def`, `import`, `TILE = 8`, `f = njit(g)`."""
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        return all(name.endswith("jit") or not name for name in called_names(statement))
    return isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)


def _dotted(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""
