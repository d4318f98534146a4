"""A download that fails names its cause. The hub is a loopback address that the test holds."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.services import HOST

FETCH = """
import sys
sys.modules["socksio"] = None
from camer_integrations import ModelError
from camer_integrations.models.hub import fetch
try:
    fetch("some/model", "0" * 40, "tokenizer.json")
except ModelError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for header in {"ETag": '"abc"', "X-Repo-Commit": "0" * 40, "Content-Length": "2"}.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")


@pytest.fixture
def hub():
    with HTTPServer((HOST, 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"{HOST}:{server.server_port}"
        server.shutdown()


def complaint(hub, **variables):
    own = {name: value for name, value in os.environ.items() if "PROXY" not in name.upper() and name[:3] != "HF_"}
    environment = own | {"HF_ENDPOINT": f"http://{hub}", "HF_HUB_DISABLE_TELEMETRY": "1"} | variables
    return subprocess.run([sys.executable, "-c", FETCH], env=environment, capture_output=True, text=True).stdout


def test_a_socks_proxy_without_its_package(hub, tmp_path):
    said = complaint(hub, HF_HOME=str(tmp_path), ALL_PROXY=f"socks5://me:hunter2@{hub}")
    assert "socksio" in said and "hunter2" not in said


def test_a_cache_folder_that_cannot_be_made(hub, tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory. Set HF_HOME" in complaint(hub, HF_HOME=str(tmp_path / "file"))
