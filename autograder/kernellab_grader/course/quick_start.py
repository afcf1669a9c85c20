"""Import this before nbformat, in a process that is kernellab's own.

jsonschema imports rfc3987_syntax if it can, and that builds its parsers at once, which takes seconds. They check
IRIs, which no notebook's schema asks for.
"""

import sys

sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
