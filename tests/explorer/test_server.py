"""The command, and the guards of the server that it starts."""

import asyncio
import http.client
import json
import multiprocessing
import signal
import socket
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

import psutil
import pytest

import worldgen as wg
from tests.explorer.driving import explorer
from tests.explorer.helpers import subject_of
from tests.helpers import ROOT
from worldgen.commands.main import main
from worldgen.explorer import server, worker
from worldgen.explorer.state import read_state


@pytest.fixture(scope="module")
def host():
    with explorer() as address:
        yield urlsplit(address).netloc


def request(host, path, body=None, **headers):
    connection = http.client.HTTPConnection(host)
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def test_it_offers_the_bundled_scenes(host):
    assert "clevr" in json.loads(request(host, "/api/status")[1])["scenes"]
    assert json.loads(request(host, "/api/world", "scene=mixing", Origin=f"http://{host}")[1])["name"] == "mixing"


@pytest.mark.parametrize(("path", "body"), [("/", None), ("/api/status", None), ("/api/world", "scene=mixing")])
def test_another_host_or_origin_is_refused(host, path, body):
    port = host.partition(":")[2]
    for other in "example.invalid", f"example.invalid:{port}", f"localhost:{port}", "127.0.0.1:1", f"{host}0":
        assert request(host, path, body, Host=other)[0] == 403
        assert request(host, path, body, Origin=f"http://{other}")[0] == 403
    for origin in "null", "", f"https://{host}":
        assert request(host, path, body, Origin=origin)[0] == 403
    status, _, headers = request(host, path, body)
    assert (status, headers["Access-Control-Allow-Origin"]) == (200, None)
    assert "default-src 'self'" in headers["Content-Security-Policy"]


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
    waiting = [http.client.HTTPConnection(host) for _ in range(server._MOST_WAITING)]
    for connection in waiting:
        connection.request("GET", "/api/status")
        connection.getresponse().read()
        connection.request("POST", "/api/world", slow)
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

    own = worker.Worker()
    try:
        asyncio.run(run(own))
    finally:
        own.stop()


def test_it_listens_on_loopback_alone_and_ends_cleanly():
    command = [sys.executable, ROOT / "cli.py", "explore", "mixing", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline()
            (listening,) = psutil.Process(process.pid).net_connections()
            children = psutil.Process(process.pid).children()
        finally:
            process.send_signal(signal.SIGINT)
        assert address == f"http://127.0.0.1:{listening.laddr.port}/\n"
        assert listening.laddr.ip == "127.0.0.1"
        assert (process.stderr.read(), process.wait()) == ("interrupted\n", 130)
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
