"""The explorer as one HTML file that needs neither Python nor a network."""

import json
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from html import escape
from pathlib import Path

from kernellab.debugger.explorer import assets
from kernellab.debugger.explorer.recording import BUDGET_ELEMENTS, GALLERY_SIZE, Recorder

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src '{hash}'">
<title>{title}: layer explorer</title>
<style>{style}</style>
<body class="kl-page">
<main id="explorer"><noscript>The explorer needs JavaScript. The table below doesn't.</noscript></main>
<details><summary>All layers, over all samples</summary>{table}</details>
<script type="application/json" id="recording">{data}</script>
<script type="module">{script}</script>
</html>
"""


def write_page(path: Path, title: str, recorder: Recorder, labels: Sequence[str] = ()) -> None:
    # Fewer samples in full are worth more than many in part.
    gallery = recorder.gallery(max(1, min(GALLERY_SIZE, BUDGET_ELEMENTS // 2 // max(1, recorder.elements()))))
    samples = {index: recorder.sample(index, BUDGET_ELEMENTS // len(gallery)) for index in gallery}
    blobs = {key: blob for sample in samples.values() for key, blob in sample.pop("blobs").items()}
    data = {
        "network": recorder.network(title, gallery, labels),
        "samples": samples,
        "opening": recorder.opening,
        "blobs": blobs,
    }
    script = assets.script("page")
    page = PAGE.format(
        hash="sha256-" + b64encode(sha256(script.encode()).digest()).decode("ascii"),
        title=escape(title),
        style=assets.read("explorer.css"),
        table=recorder.result.to_html(),
        data=json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
    )
    path.write_text(page, encoding="utf-8", errors="replace", newline="\n")
