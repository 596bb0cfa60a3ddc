"""Behaviour under load, with stalled clients and at shutdown. Limits are scaled down to keep the tests cheap."""

import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from threading import Event

import pytest

from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.runtime.service.admission import UNMETERED_BODY_BYTES
from tests.cases import DEPOT, ROOT, ROUTE

SMALL_REQUEST = {"question": ROUTE, "context": DEPOT}
BLOCKING_QUESTION = "Block?"
LARGE_REQUEST = {"questions": [BLOCKING_QUESTION] * 200, "context": DEPOT * 100}


class StubReader:
    """Answers with the whole context. `BLOCKING_QUESTION` is not answered until `release` is set."""

    threshold, top_k = 0.5, 1

    def __init__(self):
        self.release, self.blocked_task_sizes = Event(), []

    def answer_records(self, records, **settings):
        if records[0].question == BLOCKING_QUESTION:
            self.blocked_task_sizes.append(len(records))
            self.release.wait(60)
        return [Answer(record.id, record.context, 0, len(record.context), 1.0, 0.0, ()) for record in records]


@pytest.fixture
def stub_reader():
    reader = StubReader()
    yield reader
    reader.release.set()


@pytest.fixture
def connect():
    """`connect(address, data)` opens a socket and sends `data`."""
    with ExitStack() as stack:

        def connect(address, data=b""):
            connection = stack.enter_context(socket.create_connection(address, timeout=60))
            connection.sendall(data)
            return connection

        yield connect


def encode_request(body):
    content = json.dumps(body).encode()
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
    return f"POST /answer HTTP/1.1\r\n{headers}\r\n\r\n".encode() + content


def read_response(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.load(response)


def is_closed_by_server(connection):
    with suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def assert_responsive(service):
    assert service.client.get("/health").status_code == 200
    assert service.client.post("/answer", json=SMALL_REQUEST).status_code == 200


def test_large_requests_do_not_block_small_ones(start_service, stub_reader, connect, wait_until):
    service = start_service(stub_reader)
    connections = [connect(service.address, encode_request(LARGE_REQUEST)) for _ in range(6)]
    wait_until(lambda: service.admission.request_count == 6)
    assert_responsive(service)
    stub_reader.release.set()
    for connection in connections:
        status, reply = read_response(connection)
        assert status == 200 and [answer["id"] for answer in reply["answers"]] == [f"1-{n}" for n in range(1, 201)]


def test_disconnect_cancels_remaining_work(start_service, stub_reader, connect, wait_until):
    service = start_service(stub_reader)
    connections = [connect(service.address, encode_request(LARGE_REQUEST)) for _ in range(6)]
    wait_until(lambda: service.admission.request_count == 6 and len(stub_reader.blocked_task_sizes) == 2)
    for connection in connections:
        connection.close()
    wait_until(lambda: service.admission.request_count == 0)
    stub_reader.release.set()
    # This request uses the same pool, so it finishes after any task that is still queued.
    assert service.client.post("/answer", json={**LARGE_REQUEST, "questions": [ROUTE] * 9}).status_code == 200
    assert len(stub_reader.blocked_task_sizes) == 2 and sum(stub_reader.blocked_task_sizes) < 30


def test_request_limit_returns_503_except_for_health(start_service, stub_reader, connect, wait_until):
    service = start_service(stub_reader, max_requests=2)
    for _ in range(2):
        connect(service.address, encode_request(LARGE_REQUEST))
    wait_until(lambda: service.admission.request_count == 2)
    response = service.client.post("/answer", json=SMALL_REQUEST)
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert service.client.get("/health").status_code == 200


@pytest.mark.parametrize("data", [b"", b"POST /ans", encode_request(SMALL_REQUEST)[:-1]], ids=len)
def test_idle_connections_are_evicted_for_new_clients(start_service, stub_reader, connect, wait_until, data):
    service = start_service(stub_reader, max_connections=6, max_requests=4, idle_timeout=600)
    active_connection = connect(service.address, encode_request(LARGE_REQUEST))
    wait_until(lambda: service.admission.request_count == 1)
    for _ in range(20):
        connect(service.address, data)
    assert_responsive(service)
    assert len(service.server.server_state.connections) <= 6
    stub_reader.release.set()
    assert read_response(active_connection)[0] == 200


def test_stalled_connections_time_out_but_slow_answers_do_not(start_service, stub_reader, connect, wait_until):
    service = start_service(stub_reader, idle_timeout=1)
    active_connection = connect(service.address, encode_request(LARGE_REQUEST))
    silent, partial_headers = connect(service.address), connect(service.address, b"GET /health HTTP/1.1\r\n")
    partial_body = connect(service.address, encode_request(SMALL_REQUEST)[:-1])
    reused = connect(service.address, encode_request(SMALL_REQUEST))
    assert read_response(reused)[0] == 200
    reused.sendall(b"G")
    assert read_response(partial_body)[0] == 408
    assert all(map(is_closed_by_server, [silent, partial_headers, partial_body, reused]))
    stub_reader.release.set()
    assert read_response(active_connection)[0] == 200


def test_body_timeout_applies_without_an_idle_timeout(start_service, stub_reader, connect):
    service = start_service(stub_reader, body_timeout=0.1, idle_timeout=600)
    assert read_response(connect(service.address, encode_request(SMALL_REQUEST)[:-1]))[0] == 408


def test_unread_response_times_out(start_service, stub_reader, connect, wait_until):
    service = start_service(stub_reader, idle_timeout=0.5)
    connection = connect(service.address, encode_request({"questions": [ROUTE] * 300, "context": "x" * 100_000}))
    assert connection.recv(12) == b"HTTP/1.1 200"
    wait_until(lambda: not service.server.server_state.connections)


def test_buffered_bytes_are_bounded(start_service, stub_reader, connect, wait_until):
    service = start_service(stub_reader, max_body_bytes=100_000, max_buffered_bytes=200_000, idle_timeout=600)
    request = {"question": ROUTE, "context": "x" * (UNMETERED_BODY_BYTES + 60_000)}
    stalled_connections = [connect(service.address, encode_request(request)[:-1]) for _ in range(3)]
    wait_until(lambda: service.admission.buffered_bytes > 180_000)
    assert service.client.post("/answer", json=request).status_code == 503
    assert_responsive(service)
    for connection in stalled_connections:
        connection.close()
    wait_until(lambda: service.admission.buffered_bytes == 0)
    assert service.client.post("/answer", json=request).status_code == 200


@pytest.mark.parametrize("finishes_in_time", [True, False])
def test_shutdown_returns_answer_or_503(start_service, stub_reader, connect, wait_until, finishes_in_time):
    service = start_service(stub_reader, shutdown_timeout=60 if finishes_in_time else 0.1)
    request = encode_request(LARGE_REQUEST)
    connections = [connect(service.address, request) for _ in range(3)] + [connect(service.address, request[:-1])]
    wait_until(lambda: service.admission.request_count == 3 and len(service.server.server_state.tasks) == 4)
    service.server.should_exit = True
    wait_until(lambda: not service.server.servers[0].is_serving())
    if finishes_in_time:
        connections[-1].sendall(request[-1:])
        stub_reader.release.set()
    assert [read_response(connection)[0] for connection in connections] == [200 if finishes_in_time else 503] * 4


def test_serve_command_completes_requests_on_sigterm(connect, tmp_path):
    (tmp_path / "routes.txt").write_text(DEPOT)
    command = [sys.executable, "-m", "squad2_plugins", "serve", tmp_path, "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = "127.0.0.1", int(re.search(r"http://127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
            request = encode_request({"questions": [ROUTE] * 100, "context": DEPOT})
            connection = connect(address, request[:-1])
            assert read_response(connect(address, encode_request({"question": ROUTE})))[1]["answer"] == "Alder Bridge"
            process.send_signal(signal.SIGTERM)
            connection.sendall(request[-1:])
            assert read_response(connection)[0] in (200, 503)
            assert process.communicate(timeout=60)[1] == ""
        finally:
            process.kill()
