import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.records import Record
from squad2_plugins.runtime.service.scheduling import Scheduler


@settings(max_examples=40)
@given(st.lists(st.sampled_from([0, 50, 5_000, 100_000]), max_size=60))
def test_map_records_returns_results_in_input_order(context_lengths):
    records = [Record(index, "Who?", "x" * length) for index, length in enumerate(context_lengths)]
    task_costs = []

    def get_ids(task):
        task_costs.append(sum(min(len(record.context), 8_000) for record in task))
        return [record.id for record in task]

    assert asyncio.run(Scheduler().map_records(get_ids, records)) == list(range(len(records)))
    assert max(task_costs, default=0) < 60_000
