"""What `camer ui` answers, and to whom."""

import json
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit


def test_a_request_needs_the_token_the_host_and_the_origin(address, store):
    url = urlsplit(address)
    allowed = {"Authorization": f"Bearer {url.query.removeprefix('token=')}"}

    def status(path, body=None, **headers):
        connection = HTTPConnection(url.netloc)
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            return response.status

    ana, page = json.dumps({"user_id": "ana"}), f"/?{url.query}"
    assert url.hostname == "127.0.0.1"
    assert [status("/"), status("/?token=%C3%A9"), status("/api/erase", ana)] == [401] * 3
    assert [status(page, Host="rebound.example"), status("/api/erase", ana, Origin="null", **allowed)] == [403] * 2
    assert [status(f"/api/{name}", "{}", **allowed) for name in ("__init__", "close")] == [404] * 2
    bad = ["", "[]", "{}", '{"user_id": 4}', '{"user_id": "ana", "other": 7}']
    assert {status("/api/changes", body, **allowed) for body in bad} == {400}
    assert (status(page), store.count(user_id="ana")) == (200, 2)


def test_a_port_in_use_is_a_clear_error(cli, store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen on port" in cli.error("ui", "--port", taken.getsockname()[1])
