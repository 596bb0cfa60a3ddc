"""Conversion of a validated request body to its reply."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import parse_request
from squad2_plugins.core.records import Record
from squad2_plugins.core.replies import JsonDict, group_answers
from squad2_plugins.documents.collection import Collection
from squad2_plugins.runtime.reader import Reader
from squad2_plugins.runtime.service.limits import MAX_RESPONSE_CHARACTERS
from squad2_plugins.runtime.service.scheduling import MAX_RETRIEVED_CHARACTERS, Scheduler
from squad2_plugins.runtime.service.schemas import AnswerRequest


class AnswerService:
    """Answers each request from its context, or from `collection` if it has none."""

    def __init__(self, reader: Reader, collection: Collection | None) -> None:
        self._reader = reader
        self.collection = collection
        self._context_scheduler = Scheduler()
        # Searches have their own threads because they block while changed files are indexed again.
        self._search_scheduler = Scheduler(extra_question_cost=MAX_RETRIEVED_CHARACTERS)

    async def build_reply(self, body: AnswerRequest, settings: dict[str, Any]) -> JsonDict | list[JsonDict]:
        """Return one reply per request in `body`, as a list if `body` is one. `settings` override the reader's."""
        is_list = isinstance(body.root, list)
        requests = body.root if isinstance(body.root, list) else [body.root]
        request_fields, record_groups = [], []
        context_records: list[Record] = []
        search_records: list[Record] = []
        for index, request in enumerate(requests):
            if request.context is None and self.collection is None:
                location = f"[{index}]." if is_list else ""
                raise InputError(f"{location}context is required, because the service was started without documents")
            request_fields.append(request.model_dump() | {"context": request.context or ""})
            record_groups.append(parse_request(request_fields[-1], index + 1))
            (search_records if request.context is None else context_records).extend(record_groups[-1])
        _check_response_size(context_records, settings.get("top_k", self._reader.top_k))

        answer_records, search_collection = partial(self._answer_records, settings), partial(self._search, settings)
        context_answers = iter(await self._context_scheduler.map_records(answer_records, context_records))
        search_answers = iter(await self._search_scheduler.map_records(search_collection, search_records))
        answers = (
            next(search_answers if request.context is None else context_answers)
            for request, records in zip(requests, record_groups, strict=True)
            for _ in records
        )
        replies = group_answers(request_fields, record_groups, answers)
        return replies if is_list else replies[0]

    def _answer_records(self, settings: dict[str, Any], records: list[Record]) -> list[JsonDict]:
        return [answer.to_json() for answer in self._reader.answer_records(records, **settings)]

    def _search(self, settings: dict[str, Any], records: list[Record]) -> list[JsonDict]:
        assert self.collection is not None
        try:
            return [
                self._reader.ask(record.question, self.collection, **settings).to_json() | {"id": record.id}
                for record in records
            ]
        except (InputError, OSError) as error:  # The request is valid, so the files must have changed.
            raise HTTPException(503, f"the documents cannot be read: {error}", {"Retry-After": "1"}) from None


def _check_response_size(records: Sequence[Record], top_k: int) -> None:
    if (size := top_k * sum(len(record.context) for record in records)) > MAX_RESPONSE_CHARACTERS:
        raise HTTPException(
            413,
            f"questions x context characters x top_k must be at most {MAX_RESPONSE_CHARACTERS:,}, got {size:,}; "
            "send fewer questions per request",
        )
