"""nbgrader's checksum of a cell. Importing nbgrader for it would cost every judge about 40 MB."""

import hashlib
from collections.abc import Mapping
from typing import Any


def checksum(source: str, cell_type: str, nbgrader: Mapping[str, Any]) -> str:
    """What `nbgrader.utils.compute_checksum` gives for a cell with this "nbgrader" metadata."""
    grade, solution = nbgrader.get("grade", False), nbgrader.get("solution", False)
    locked = False if solution else True if grade else nbgrader.get("locked", False)
    points = [float(nbgrader["points"])] if grade else []
    fields = [source, cell_type, grade, solution, locked, nbgrader["grade_id"], *points]
    return hashlib.md5("".join(map(str, fields)).encode(), usedforsecurity=False).hexdigest()
