import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save, save_file

from kernellab import pretrained

ARRAYS = {"fc.weight": np.arange(6, dtype=np.float32).reshape(2, 3)}


class Hub(BaseHTTPRequestHandler):
    """Serves one model."""

    def do_HEAD(self):
        self.send_response(200 if self.path == "/sample/model/resolve/main/model.safetensors" else 404)
        for name, value in {"ETag": '"1"', "X-Repo-Commit": "a" * 40, "Content-Length": len(save(ARRAYS))}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(save(ARRAYS))


def test_a_model_is_downloaded_once_and_then_needs_no_network(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        try:
            np.testing.assert_equal(pretrained.weights("sample/model"), ARRAYS)
            with pytest.raises(pretrained.Unavailable, match=r"sample/other is no folder here.*404"):
                pretrained.weights("sample/other")
        finally:
            server.shutdown()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    np.testing.assert_equal(pretrained.weights("sample/model"), ARRAYS)
    with pytest.raises(pretrained.Unavailable, match="Connect to the internet, or name a folder"):
        pretrained.weights("sample/third")


def test_a_folder_is_read_even_if_it_is_named_like_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my/model").mkdir(parents=True)
    with pytest.raises(pretrained.Unavailable, match="my/model: expected a folder that holds model"):
        pretrained.weights("my/model")
    save_file(ARRAYS, "my/model/model.safetensors")
    np.testing.assert_equal(pretrained.weights("my/model"), ARRAYS)


def test_a_file_that_was_cut_short_is_named(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(save(ARRAYS)[:-3])
    with pytest.raises(pretrained.Unavailable, match="safetensors: it can't be read as weights"):
        pretrained.weights(tmp_path)


@pytest.mark.parametrize("module", ["safetensors", "huggingface_hub"])
def test_a_missing_extra_is_named(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pretrained.Unavailable, match="extra 'pretrained'"):
        pretrained.weights("sample/model")
