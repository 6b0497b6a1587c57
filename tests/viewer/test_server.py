"""The command, and whom its server answers."""

import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
import uvicorn
from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.cli.app import app
from morphoscale.store.location import Location
from morphoscale.viewer.server import Viewer


def ask(url, path="", method="GET", **headers):
    """The path goes as it is written. `{own}` in it stands for the printed address's."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.hostname, parts.port)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path.format(own=parts.path) or parts.path, headers=headers)
    with connection.getresponse() as response:
        response.text = response.read().decode()
    connection.close()
    return response


def test_the_command_prints_an_address_on_loopback_and_ends_on_an_interrupt(
    screen_run, monkeypatch
):
    listening = {}

    def interrupt(*_):
        sockets = (each for each in psutil.Process().net_connections() if each.status == "LISTEN")
        listening.update({each.laddr.port: each.laddr.ip for each in sockets})
        raise KeyboardInterrupt

    monkeypatch.setattr("morphoscale.viewer.memory.keep_little", list)  # not in this process
    monkeypatch.setattr(uvicorn.Server, "run", interrupt)
    sent = "http://localhost:9/old-token/#/movie?well=A02"
    result = CliRunner().invoke(app, ["view", screen_run.path, "--at", sent])
    port = re.match(r"Open http://127\.0\.0\.1:(\d+)/[\w-]{24}/#/movie\?well=A02\n", result.output)[
        1
    ]
    assert (result.exit_code, listening[int(port)]) == (0, "127.0.0.1")


def test_a_folder_that_is_no_run_and_a_port_in_use_are_refused(served, screen_run, tmp_path):
    with pytest.raises(ms.InputError, match="is not a run folder"):
        Viewer(Location.of(tmp_path))
    with pytest.raises(ms.InputError, match=f"Port {served.port}: .*in use.*--port"):
        Viewer(Location.of(screen_run.path), served.port)


@pytest.mark.parametrize("path", ["/", "/api/run", "/app.js", "/wrong/api/run", "/%C3%A9/", "//"])
def test_nothing_is_served_without_the_token(served, path):
    response = ask(served.url, path)
    assert response.status == 403
    assert "lacks the viewer's token" in response.text


def test_each_start_has_a_token_of_its_own(served, serve, screen_run):
    assert ask(serve(screen_run.path).url, urlsplit(served.url).path).status == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000", "Sec_Fetch_Site": "same-origin"}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
    ],
)
def test_only_its_own_pages_are_answered_on_any_local_port(served, headers, status):
    assert ask(served.url, "{own}api/status", **headers).status == status


def test_a_link_from_another_site_opens_the_page_and_posts_nothing(served):
    assert ask(served.url, Sec_Fetch_Site="cross-site").status == 200
    assert ask(served.url, method="POST", Sec_Fetch_Site="cross-site").status == 403


def test_an_address_that_lost_its_last_slash_leads_to_the_page(served):
    path = urlsplit(served.url).path
    assert ask(served.url, path[:-1]).headers["Location"].endswith(path)


@pytest.mark.parametrize("path", ["../server.py", "%2e%2e/server.py", "run.json", "docs"])
def test_no_file_is_served_but_the_pages_own(served, path):
    assert ask(served.url, "{own}" + path).status == 404


def test_every_answer_forbids_other_sources_frames_and_storing(served):
    for path in ("", "/", "{own}api/run", "{own}api/field?plate=1&well=H12&field=1"):
        headers = ask(served.url, path).headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["Cache-Control"] == "no-store"
