"""Generation of ids for questions that have none."""

from collections.abc import Container

GENERATED_PREFIX = "auto-"


def make_unique_id(candidate: str, existing_ids: Container[object]) -> str:
    """Append underscores to `candidate` until it is not in `existing_ids`."""
    while candidate in existing_ids:
        candidate += "_"
    return candidate


def generate_id(position: int, existing_ids: Container[object]) -> str:
    """Return the id of the question at the 1-based `position` in its file."""
    return make_unique_id(f"{GENERATED_PREFIX}{position}", existing_ids)


def has_generated_prefix(id: object) -> bool:
    return isinstance(id, str) and id.startswith(GENERATED_PREFIX)
