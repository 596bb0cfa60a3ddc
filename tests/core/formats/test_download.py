import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import download
from squad2_plugins.core.formats.download import resolve_data_path

BODY = b'{"data": []}' * 20_000
DOWNLOAD_ERROR_PATTERN = r"(?s)could not download.*SQUAD2_DATA.*fixtures/sample.*train_data_path"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(self.server.body)


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.delenv("SQUAD2_DATA")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download.platformdirs, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setitem(download.OFFICIAL_FILES, "squad2:dev", ("dev-v2.0.json", hashlib.md5(BODY).hexdigest()))
    return tmp_path / "squad2_plugins"


@pytest.fixture
def server(cache_directory, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = [], 200, BODY
        monkeypatch.setattr(download, "BASE_URL", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_download_is_cached_and_shows_progress(server, cache_directory, capsys):
    assert resolve_data_path("squad2:dev") == resolve_data_path("squad2:dev") == cache_directory / "dev-v2.0.json"
    assert (cache_directory / "dev-v2.0.json").read_bytes() == BODY
    assert server.requests == ["/dev-v2.0.json"]
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("status", "body"), [(404, b""), (200, BODY[:1000]), (200, BODY.upper())], ids=["missing", "truncated", "corrupted"]
)
def test_failed_download_leaves_no_file_and_can_be_retried(server, cache_directory, status, body):
    server.status, server.body = status, body
    with pytest.raises(InputError, match=DOWNLOAD_ERROR_PATTERN):
        resolve_data_path("squad2:dev")
    assert list(cache_directory.iterdir()) == []
    server.status, server.body = 200, BODY
    assert resolve_data_path("squad2:dev").read_bytes() == BODY


def test_connection_error_lists_alternatives(cache_directory, monkeypatch):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        monkeypatch.setattr(download, "BASE_URL", f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}/")
        with pytest.raises(InputError, match=DOWNLOAD_ERROR_PATTERN):
            resolve_data_path("squad2:dev")


def test_squad2_data_directory_disables_download(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SQUAD2_DATA", str(tmp_path))
    (tmp_path / "dev-v2.0.json").write_text("not the official file")
    assert resolve_data_path("squad2:dev") == tmp_path / "dev-v2.0.json"
    with pytest.raises(InputError, match=r"SQUAD2_DATA is .* no train-v2\.0\.json"):
        resolve_data_path("squad2:train")
    assert server.requests == []


def test_other_names_resolve_to_paths():
    assert resolve_data_path("mine/dev-v2.0.json") == Path("mine/dev-v2.0.json")
