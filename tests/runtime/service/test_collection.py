"""Requests without a context, which search the collection that the service was started with."""

import shutil

from squad2_plugins.documents.collection import Collection
from tests.cases import ROUTE


def post_question(service, question=ROUTE, **fields):
    return service.client.post("/answer", json={"question": question, **fields})


def test_search_equals_reader_answer(collection_service, reader, documents):
    reply = post_question(collection_service).json()
    assert reply == reader.ask(ROUTE, Collection.from_paths([documents])).to_json()
    assert (reply["answer"], reply["file"], reply["line"]) == ("Alder Bridge", str(documents / "routes.md"), 3)


def test_mixed_list_keeps_order_and_matches_openapi(collection_service, validate_message):
    client = collection_service.client
    body = [
        {"questions": [ROUTE, " ", "Who wrote the symphony?"], "id": "a"},
        {"question": ROUTE, "passage": "Route 12 ends at Pier 9."},
        {"question": ROUTE, "context": ""},
        {"question": ROUTE, "qid": 7, "context": None},
    ]
    replies = client.post("/answer", json=body).json()
    answers = [answer for reply in replies for answer in reply.get("answers", [reply])]
    assert [(answer["id"], answer["answer"], "file" in answer) for answer in answers] == [
        ("a-1", "Alder Bridge", True),
        ("a-2", "", True),
        ("a-3", "", True),
        (2, "Pier 9", False),
        (3, "", False),
        (7, "Alder Bridge", True),
    ]
    document = client.get("/openapi.json").json()
    success = document["paths"]["/answer"]["post"]["responses"]["200"]
    examples = [example["value"] for example in success["content"]["application/json"]["examples"].values()]
    validate_message(document, success, replies + examples)
    assert "file" in examples[-1]


def test_search_follows_edited_added_and_deleted_files(collection_service, documents):
    (documents / "routes.md").write_text("Route 12 ends at Pier 9.")
    assert post_question(collection_service).json()["answer"] == "Pier 9"
    shutil.rmtree(documents)
    response = post_question(collection_service)
    assert response.status_code == 503 and "documents cannot be read" in response.json()["detail"]
    documents.mkdir()
    (documents / "new.txt").write_text("Route 12 ends at Mill Street.")
    assert post_question(collection_service).json()["answer"] == "Mill Street"
    assert collection_service.client.get("/health").json()["collection"]["file_count"] == 1


def test_files_outside_the_served_paths_are_not_read(collection_service, documents, tmp_path):
    outside_file = tmp_path / "outside.txt"
    outside_file.write_text("The locker code is 4711.")
    (documents / "link.txt").symlink_to(outside_file)
    question = "What is the locker code?"
    assert "4711" not in post_question(collection_service, question).text
    assert post_question(collection_service, question, file=str(outside_file)).status_code == 422
    assert collection_service.client.get("/routes.md").status_code == 404


def test_misspelled_context_is_not_a_search(collection_service):
    response = post_question(collection_service, contxt="Route 12 ends at Pier 9.")
    assert response.status_code == 422 and '"contxt"' in response.json()["detail"]
