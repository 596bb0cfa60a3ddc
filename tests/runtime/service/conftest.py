"""Servers on loopback, each in a thread of this process."""

import logging
import time
from contextlib import ExitStack, contextmanager
from threading import Thread
from types import SimpleNamespace

import httpx
import jsonschema
import pytest

from squad2_plugins.documents.collection import Collection
from squad2_plugins.runtime.service.app import create_app
from squad2_plugins.runtime.service.limits import ServiceLimits
from squad2_plugins.runtime.service.server import Server, create_listener
from tests.cases import DEPOT, FERRY


@pytest.fixture(scope="session")
def wait_until():
    def wait_until(condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
            time.sleep(0.01)

    return wait_until


@pytest.fixture(scope="session")
def run_service(wait_until):
    """A context manager that serves `create_app(reader, ...)`, and fails if the server logged an error."""

    @contextmanager
    def run_service(reader, **options):
        app = create_app(reader, **options)
        server, errors = Server(app), []
        handler = logging.Handler(logging.ERROR)
        handler.emit = lambda record: errors.append(handler.format(record))
        logger = logging.getLogger("uvicorn.error")
        logger.addHandler(handler)
        with create_listener("127.0.0.1", 0) as listener:
            address = listener.getsockname()
            url = f"http://127.0.0.1:{address[1]}"
            thread = Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            wait_until(lambda: server.started)
            server.servers[0].get_loop().set_exception_handler(lambda loop, context: errors.append(context))
            with httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60) as client:
                try:
                    yield SimpleNamespace(
                        address=address, url=url, client=client, server=server, admission=app.state.admission
                    )
                finally:
                    server.should_exit = True
                    thread.join(60)
        logger.removeHandler(handler)
        assert not thread.is_alive() and not errors

    return run_service


@pytest.fixture(scope="module")
def service(run_service, reader):
    """The service with the shipped model and default limits."""
    with run_service(reader) as service:
        yield service


@pytest.fixture
def start_service(run_service):
    """`start_service(reader, **limits)` returns a service that runs until the end of the test."""
    with ExitStack() as stack:
        yield lambda reader, **limits: stack.enter_context(run_service(reader, limits=ServiceLimits(**limits)))


@pytest.fixture
def documents(tmp_path):
    """A directory with two documents and one file that is skipped."""
    directory = tmp_path / "documents"
    directory.mkdir()
    (directory / "routes.md").write_text(f"# Routes\n\n🚌 {DEPOT}\n")
    (directory / "<img src=x>.txt").write_text(f"Route 7 is <img src=x> closed. {FERRY}\n")
    (directory / "damaged.pdf").write_text("not a PDF")
    return directory


@pytest.fixture
def collection_service(run_service, reader, documents):
    with run_service(reader, collection=Collection.from_paths([documents])) as service:
        yield service


@pytest.fixture(scope="session")
def validate_message():
    def validate_message(document, message, value):
        """Validate `value` against an OpenAPI request body or response, allowing no undeclared keys."""
        schemas = {
            name: schema | ({"additionalProperties": False} if "properties" in schema else {})
            for name, schema in document["components"]["schemas"].items()
        }
        schema = message["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": {"schemas": schemas}})

    return validate_message
