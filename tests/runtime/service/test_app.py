"""Routes, validation and the OpenAPI document."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.routing import Mount

from squad2_plugins import InputError
from squad2_plugins.runtime.service.app import create_app
from tests.cases import DEPOT, ROOT, ROUTE

REQUEST = {"question": ROUTE, "context": DEPOT}
JSON_HEADERS = {"Content-Type": "application/json"}


@pytest.fixture
def client(service):
    return service.client


@pytest.fixture(scope="module")
def document(service):
    return service.client.get("/openapi.json").json()


def post_json(client, body, query=""):
    """Post ASCII JSON, which unlike httpx's `json` argument can contain lone surrogates."""
    return client.post(f"/answer{query}", content=json.dumps(body), headers=JSON_HEADERS)


def test_reply_equals_reader_answer(client, reader):
    assert post_json(client, REQUEST).json() == reader.ask(ROUTE, DEPOT).to_json()


def test_list_body_with_query_settings(client):
    body = [{**REQUEST, "id": "a"}, {"questions": [ROUTE, " "], "passage": DEPOT}]
    first, second = post_json(client, body, "?top_k=1&no_answer_threshold=0").json()
    assert (first["id"], first["answer"], len(first["candidates"])) == ("a", "", 1)
    assert [(answer["id"], len(answer["candidates"])) for answer in second["answers"]] == [("2-1", 1), ("2-2", 0)]
    assert post_json(client, []).json() == []


@pytest.mark.parametrize(
    "body, expected_ids",
    [
        ({"question": ROUTE, "passage": DEPOT, "qid": "a", "answers": []}, ["a"]),
        ({**REQUEST, "ID": 7.0}, [7]),
        ({**REQUEST, "id": ""}, [1]),
        ({**REQUEST, "question": ROUTE + " " * 3000}, [1]),
        ({"context": DEPOT, "questions": ROUTE, "id": 7}, ["7-1"]),
        ({"context": DEPOT, "questions": [{"Query": ROUTE, "questionId": 0}, ROUTE]}, [0, "1-2"]),
        ({"context": DEPOT, "questions": []}, []),
    ],
)
def test_request_shapes_and_key_synonyms(client, body, expected_ids):
    reply = post_json(client, body).json()
    actual = [(answer["id"], answer["answer"]) for answer in reply.get("answers", [reply])]
    assert actual == [(expected_id, "Alder Bridge") for expected_id in expected_ids]


def test_unreadable_text_returns_reason(client, document, validate_message):
    reply = post_json(
        client, {"question": "十二路的终点在哪里？", "context": "车库早上六点开门。十二路的终点是赤杨桥。"}
    ).json()
    assert reply["answer"] == "" and reply["reason"]
    validate_message(document, document["paths"]["/answer"]["post"]["responses"]["200"], reply)


def test_lone_surrogates_round_trip(client):
    context = f"\ud83d {DEPOT}"
    reply = post_json(client, {"id": "\udc00", "question": f"{ROUTE} \ud83d", "context": context, "\ud800": 1}).json()
    assert reply["id"] == "\udc00"
    assert context[reply["candidates"][0]["start"] : reply["candidates"][0]["end"]] == "Alder Bridge"


@pytest.mark.parametrize(
    "query, body, status, message",
    [
        ("", {"question": ROUTE}, 422, "context is required"),
        ("", {"context": DEPOT}, 422, "question is required"),
        ("", None, 422, "the body: expected an object"),
        ("", [REQUEST, 7], 422, '[1]: expected an object with "question" or "questions", got 7'),
        ("", [{"context": DEPOT, "questions": [ROUTE, {"question": 4}]}], 422, "[0].questions[1].question must be a"),
        ("", {**REQUEST, "context": ["\ud800"]}, 422, "context must be a valid string, got a list"),
        ("", {**REQUEST, "questions": []}, 422, "got both"),
        ("", {**REQUEST, "top_k": 2}, 422, "settings are query parameters"),
        ("", {**REQUEST, "id": "x" * 257}, 422, "id: expected at most 256 characters, got 257"),
        ("", {**REQUEST, "question": "x" * 2001}, 422, "2,001"),
        ("", {**REQUEST, "context": "x" * 2_000_001}, 413, "--max-body-bytes"),
        ("", [{"context": DEPOT, "questions": [ROUTE] * 501}] * 2, 413, "at most 1,000 questions, got 1,002"),
        ("?top_k=20", {"context": "x" * 10_000, "questions": [ROUTE] * 501}, 413, "got 100,200,000"),
        ("?no_answer_threshold=nan", REQUEST, 422, "no_answer_threshold must be a finite number"),
        ("?top_k=21", REQUEST, 422, 'top_k must be less than or equal to 20, got "21"'),
        ("?threshold=1", REQUEST, 422, "expected no_answer_threshold or top_k"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_request_names_cause(client, query, body, status, message):
    response = post_json(client, body, query)
    assert response.status_code == status and message in response.json()["detail"]


@pytest.mark.parametrize("content", [b"", b"{", b"{}\n{}", b'"\xff"', b"[" * 200_000, b"9" * 5000], ids=len)
def test_unparsable_body_returns_422(client, content):
    response = client.post("/answer", content=content, headers=JSON_HEADERS)
    assert response.status_code == 422 and "the body" in response.json()["detail"]


def test_chunked_body_over_limit_returns_413(client):
    assert client.post("/answer", content=iter([b" " * 700_000] * 3), headers=JSON_HEADERS).status_code == 413


def test_form_body_returns_415(client):
    response = client.post("/answer", data=REQUEST)
    assert response.status_code == 415 and "application/json" in response.json()["detail"]


def test_wrong_route_points_to_docs(client):
    for path, status in ("/answer", 405), ("/ask", 404):
        response = client.get(path)
        assert response.status_code == status and "/docs" in response.json()["detail"]


def test_unknown_host_returns_400(client):
    assert client.get("/health", headers={"Host": "other.invalid"}).status_code == 400


KEYS = st.sampled_from(["question", "questions", "context", "passage", "id", "qid", "qas", "\ud800"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "Who?", "\udc00"])
JSON_VALUES = st.recursive(
    SCALARS, lambda values: st.lists(values, max_size=2) | st.dictionaries(KEYS, values, max_size=2)
)


@settings(max_examples=60)
@given(
    base=st.sampled_from([REQUEST, {"questions": [ROUTE], "context": DEPOT}]),
    changes=st.dictionaries(KEYS, JSON_VALUES, max_size=2),
)
def test_any_body_gets_a_documented_response(service, document, validate_message, base, changes):
    response = post_json(service.client, base | changes)
    assert response.status_code in (200, 422)
    responses = document["paths"]["/answer"]["post"]["responses"]
    validate_message(document, responses[str(response.status_code)], response.json())


def test_openapi_examples_and_defaults_match_service(client, reader, document, validate_message):
    operation = document["paths"]["/answer"]["post"]
    assert {parameter["name"]: parameter["schema"]["default"] for parameter in operation["parameters"]} == {
        "no_answer_threshold": reader.threshold,
        "top_k": 3,
    }
    replies = operation["responses"]["200"]["content"]["application/json"]["examples"]
    for name, example in operation["requestBody"]["content"]["application/json"]["examples"].items():
        validate_message(document, operation["requestBody"], example["value"])
        assert post_json(client, example["value"]).json() == replies[name]["value"]
    validate_message(document, document["paths"]["/health"]["get"]["responses"]["200"], client.get("/health").json())


def test_concurrent_clients_get_their_own_answers(client):
    def ask_for_pier(number):
        request = {"question": "Where does the route end?", "context": f"The route ends at Pier {number}."}
        return post_json(client, request).json()["answer"]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask_for_pier, range(1, 33))) == [f"Pier {number}" for number in range(1, 33)]


def test_app_works_when_mounted_in_another_application(reader):
    transport = httpx.ASGITransport(Starlette(routes=[Mount("/qa", create_app(reader))]))

    async def fetch_answer():
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return (await client.post("/qa/answer", json=REQUEST)).json()["answer"]

    assert [asyncio.run(fetch_answer()) for _ in range(2)] == ["Alder Bridge"] * 2


@pytest.mark.parametrize(
    "options, message",
    [({"max_body_bytes": 0}, "max_body_bytes must be positive"), ({"allowed_hosts": ["qa:80"]}, "no scheme or port")],
)
def test_create_app_rejects_invalid_options(reader, options, message):
    with pytest.raises(InputError, match=message):
        create_app(reader, **options)


def test_ask_command_imports_no_http_library():
    code = (
        "import sys; from squad2_plugins.cli import main; main(['ask', 'Who?', 'examples/lighthouse.md']); "
        "print(sorted(sys.modules.keys() & {'fastapi', 'pydantic', 'starlette', 'uvicorn'}))"
    )
    output = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[-1] == "[]"
