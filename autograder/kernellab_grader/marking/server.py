"""Serving the marking page to this machine alone, so that each edit goes straight into the records."""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from kernellab.errors import KernellabError
from kernellab_grader.marking.merging import MAX_BYTES, merge
from kernellab_grader.marking.page import Shown, render
from kernellab_grader.records.store import open_store


def serve(records: Path, questions: list[Shown], marker: str, port: int, announce: Callable[[str], Any]) -> None:
    """Call `announce` with the page's address, and return at its Finish button or Ctrl-C.

    The course isn't locked meanwhile, so grading can go on.
    """
    page, releases = f"/{secrets.token_urlsafe()}/", {each["lesson"]: each["release"] for each in questions}
    writing = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path != page:
                return self.reply(HTTPStatus.NOT_FOUND, "Open the address that `kernellab mark` printed last.")
            with open_store(records) as store:
                self.reply(HTTPStatus.OK, render(questions, store.edits(), marker), "html")

        def do_POST(self) -> None:
            if self.path not in (f"{page}edits", f"{page}finish"):
                return self.reply(HTTPStatus.NOT_FOUND, "`kernellab mark` was started again: open its new address.")
            data = self.rfile.read(min(int(self.headers.get("Content-Length", 0)), MAX_BYTES + 1))
            try:
                with writing, open_store(records) as store:
                    merge(store, data, "the page", releases)
                    store.commit()
            except KernellabError as error:
                return self.reply(HTTPStatus.CONFLICT, str(error))
            self.reply(HTTPStatus.OK, "")
            if self.path.endswith("finish"):
                self.server.shutdown()

        def reply(self, status: HTTPStatus, text: str, kind: str = "plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", f"text/{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(body := text.encode())))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise KernellabError(
            f"port {port}: {error.strerror}. Is a marking page open already? If not, give --port."
        ) from None
    with server, suppress(KeyboardInterrupt):
        announce(f"http://127.0.0.1:{server.server_port}{page}")
        server.serve_forever()
