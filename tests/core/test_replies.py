from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.formats import parse_request
from squad2_plugins.core.replies import group_answers


@given(st.lists(st.none() | st.integers(0, 3), max_size=6))
def test_group_answers_mirrors_request_shapes(question_counts):
    requests = [
        {"context": "Bo.", **({"question": "Who?"} if count is None else {"questions": ["Who?"] * count})}
        for count in question_counts
    ]
    record_groups = [parse_request(request, number) for number, request in enumerate(requests, 1)]
    answers = ({"id": record.id} for records in record_groups for record in records)
    assert group_answers(requests, record_groups, answers) == [
        {"id": number} if count is None else {"answers": [{"id": f"{number}-{index + 1}"} for index in range(count)]}
        for number, count in enumerate(question_counts, 1)
    ]
