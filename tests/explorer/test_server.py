"""The command, and the guards of the server that it starts."""

import asyncio
import http.client
import json
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

import psutil
import pytest

import worldgen as wg
from tests.explorer.driving import explorer
from tests.explorer.helpers import request, subject_of
from tests.helpers import ROOT
from worldgen.commands.main import main
from worldgen.explorer import server, worker
from worldgen.explorer.access import Access
from worldgen.explorer.state import read_state


@pytest.fixture(scope="module")
def host():
    with explorer("--allow-host", "Hub.example:443") as address:
        yield address


def test_it_offers_the_bundled_scenes(host):
    assert "clevr" in json.loads(request(host, "/api/status")[1])["scenes"]
    assert json.loads(request(host, "/kept/by/a/proxy/api/world", "scene=mixing")[1])["name"] == "mixing"


@pytest.mark.parametrize(
    ("path", "body"), [("/", None), ("/index.html", None), ("/api/status", None), ("/api/world", "scene=mixing")]
)
def test_it_asks_for_its_token_and_one_of_its_names(host, path, body):
    for query in "", "?token=", "?token=%C3%A9", f"?{urlsplit(host).query[:-1]}":
        assert request(host, path, body, query)[0] == 403
    for other in "example.invalid", f"example.invalid:{urlsplit(host).port}", "localhost.invalid", "127.0.0.1.invalid":
        assert request(host, path, body, Host=other)[0] == 403
        assert request(host, path, body, Origin=f"http://{other}")[0] == 403
    for origin in "null", "", "http://[":
        assert request(host, path, body, Origin=origin)[0] == 403
    for name in "localhost:9", "LOCALHOST", "127.0.0.1:9", "[::1]:9", "hub.example":
        status, _, headers = request(host, path, body, Host=name, Origin=f"https://{name}")
        assert (status, headers["Access-Control-Allow-Origin"]) == (200, None)
        assert "default-src 'self'" in headers["Content-Security-Policy"]


def test_the_token_is_new_each_time_unless_it_is_given(monkeypatch):
    assert Access().query != Access().query
    monkeypatch.setenv("WORLDGEN_TOKEN", "a b&c")
    assert (Access().query, Access().admits("a b&c")) == ("?token=a+b%26c", True)


def test_it_serves_its_own_files_and_no_others(host, tmp_path):
    for file in (ROOT / "worldgen" / "explorer" / "static").iterdir():
        assert request(host, f"/{file.name}")[:2] == (200, file.read_text("utf-8"))
    (tmp_path / "a.js").write_text("secret")
    report = "training/templates/report.html"
    for path in f"/{tmp_path}/a.js", "/../server.py", f"/../../{report}", f"/..%2f..%2f{report}", "/.", "/main.js%00":
        assert request(host, path)[0] == 404


def test_the_address_names_no_file(host, tmp_path):
    (spec := tmp_path / "a.yaml").write_text((ROOT / "scenes" / "mixing.yaml").read_text())
    for fields, message in [
        ({"scene": spec}, "unknown scene"),
        ({"scene": "../scenes/mixing"}, "unknown scene"),
        ({"scene": "mixing", "asset": spec}, "unknown field"),
        ({"scene": "mixing", "recipe": f"--asset a={spec}"}, "unrecognized arguments"),
        ({"scene": "mixing", "recipe": f"@{spec}"}, "unrecognized arguments"),
    ]:
        assert message in json.loads(request(host, "/api/world", urlencode(fields))[1])["error"]
    with pytest.raises(wg.WorldgenError, match="shows what its command named"):
        subject_of("mixing").now(str(spec))


def test_a_request_s_size_is_bounded(host):
    assert request(host, "/api/world", "", **{"Content-Length": "16385"})[0] == 400
    with pytest.raises(ConnectionError):
        request(host, "/", Cookie="a" * 70_000)
    for body, message in ("a=1&" * 700, "600 fields"), ("recipe=" + "a+" * 300, "200 words"), ("seed=-1", "seed must"):
        status, text, _ = request(host, "/api/world", body)
        assert (status, message in text) == (400, True)


def test_only_so_many_requests_wait(host):
    """The first takes minutes, so none is answered before they are all given up."""
    slow = urlencode({"scene": "pong", "recipe": "--frames 60", "given": "4.9 < ball_y < 5.1"})
    waiting = [http.client.HTTPConnection(urlsplit(host).netloc) for _ in range(server._MOST_WAITING)]
    for connection in waiting:
        connection.request("GET", "/api/status")
        connection.getresponse().read()
        connection.request("POST", f"/api/world?{urlsplit(host).query}", slow)
    request(host, "/api/status")
    assert request(host, "/api/world", "scene=mixing")[0] == 429
    for connection in waiting:
        connection.close()
    request(host, "/api/status")


def test_an_answer_is_stopped_when_its_time_is_up_or_nobody_waits(monkeypatch):
    subject, slow = subject_of("mixing"), read_state(urlencode({"recipe": "--frames 1024 --intervene 0.5"}))
    others = set(multiprocessing.active_children())

    async def run(own):
        for limit in "_ANSWER_SECONDS", "_GRACE_SECONDS":
            abandoned = asyncio.Event()
            assert (await own.answer("world", subject, read_state(""), abandoned))["tiles"]
            (process,) = set(multiprocessing.active_children()) - others
            monkeypatch.setattr(worker, limit, 0)
            if limit == "_GRACE_SECONDS":
                asyncio.get_running_loop().call_soon(abandoned.set)
            with pytest.raises(wg.WorldgenError, match="was stopped"):
                await own.answer("world", subject, slow, abandoned)
            assert not process.is_alive()
            monkeypatch.undo()
        (process,) = set(multiprocessing.active_children()) - others
        process.kill()
        with pytest.raises(wg.WorldgenError, match="was ended"):
            await own.answer("world", subject, slow, asyncio.Event())

    own = worker.Worker()
    try:
        asyncio.run(run(own))
    finally:
        own.stop()


@pytest.mark.parametrize(("number", "ending"), [(signal.SIGINT, ("interrupted\n", 130)), (signal.SIGTERM, ("", 143))])
def test_it_listens_on_loopback_alone_opens_a_browser_and_ends_with_its_group(number, ending):
    command = [sys.executable, ROOT / "cli.py", "explore", "mixing", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"BROWSER": "echo %s"}, process_group=0, **pipes) as process:
        try:
            address, _, opened = (process.stdout.readline().strip() for _ in range(3))
            (listening,) = psutil.Process(process.pid).net_connections()
            first, second = (request(opened, "/") for _ in range(2))
            assert request(address, "/api/world", "")[0] == 200
            children = psutil.Process(process.pid).children()
            os.killpg(process.pid, number)
            assert (process.communicate(timeout=30)[1], process.returncode) == ending
        finally:
            process.kill()
    assert re.fullmatch(rf"http://127.0.0.1:{listening.laddr.port}/\?token=\w{{48}}", address)
    assert listening.laddr.ip == "127.0.0.1"
    assert (first[0], first[2]["Location"], second[0]) == (302, f"?{urlsplit(address).query}", 403)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, 5)[1])


def test_mistakes_on_the_command_line(capsys, tmp_path, monkeypatch):
    def message(*arguments):
        assert main(["explore", *map(str, arguments), "--no-browser"]) == 2
        out, error = capsys.readouterr()
        assert (out, error.count("\n")) == ("", 1)
        return error

    wg.load("chain", size=8).samples(1).save(tmp_path / "a.pngs")
    assert "did you mean 'chain'" in message("chian")
    assert "unknown variable" in message("chain", "--do", "a=1")
    assert "name one" in message("--size", 8)
    assert "already made" in message(tmp_path / "a.zarr", "--set", "a=1")
    assert "a folder of PNGs is for other tools" in message(tmp_path / "a.pngs")
    assert "from 0 to 65535" in message("--port", 65536)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on port" in message("--port", taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "tornado", None)
    assert "pip install '.[explore]'" in message("chain")
