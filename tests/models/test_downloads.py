"""A failed download names its cause. The hub here is a loopback server."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

PROGRAM = """
import sys
sys.modules["socksio"] = None  # as if it were not installed
from camer_integrations import ModelError
from camer_integrations.models.hub import fetch
try:
    fetch("ana/model", "a" * 40, "model.onnx")
except ModelError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"X-Repo-Commit": "a" * 40, "ETag": "1", "Content-Length": "0"}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def error_with(hub, tmp_path):
    def run(**variables):
        env = {name: value for name, value in os.environ.items() if "PROXY" not in name.upper() and "HF_" not in name}
        env |= {"HF_ENDPOINT": f"http://{hub}", "HF_HOME": str(tmp_path), **variables}
        done = subprocess.run([sys.executable, "-c", PROGRAM], env=env, capture_output=True, text=True, check=True)
        assert done.stdout.startswith("Cannot download model.onnx of ana/model")
        return done.stdout

    return run


def test_a_socks_proxy_without_its_package_is_named(error_with, hub):
    error = error_with(ALL_PROXY=f"socks5://ana:hunter2@{hub}")
    assert ("socksio" in error, "hunter2" in error, "Check the connection" in error) == (True, False, False)


@pytest.mark.parametrize("folder", ["file/cache", "long" * 100], ids=["under a file", "too long"])
def test_an_unusable_cache_folder_is_named(error_with, tmp_path, folder):
    (tmp_path / "file").touch()
    error = error_with(HF_HOME=str(tmp_path / folder))
    assert (str(tmp_path) in error, "HF_HOME" in error, "Check the connection" in error) == (True, True, False)


def test_offline_mode_is_named(error_with):
    assert "HF_HUB_OFFLINE" in error_with(HF_HUB_OFFLINE="1")
