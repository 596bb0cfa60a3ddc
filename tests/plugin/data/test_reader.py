import pytest
from allennlp.data import Vocabulary
from allennlp.data.data_loaders import MultiProcessDataLoader
from allennlp.data.dataset_readers.dataset_reader import DistributedInfo

from squad2_plugins.plugin.data import QuestionReader, TextFieldReader


@pytest.mark.parametrize("reader_type", [QuestionReader, TextFieldReader])
def test_dataset_reader_contract(reader_type, tiny_data):
    path = tiny_data / "dev.json"
    assert len(list(reader_type(max_instances=5).read(path))) == 5
    shards = []
    for rank in range(2):
        reader = reader_type()
        reader._set_distributed_info(DistributedInfo(2, rank))
        shards.append([instance.human_readable_dict() for instance in reader.read(path)])
    instances = [instance.human_readable_dict() for instance in reader_type().read(path)]
    assert len(instances) == 24 and shards == [instances[0::2], instances[1::2]]


def test_model_evaluates_batches_of_stock_loader(build_model, tiny_data):
    model, loader = (
        build_model("bidaf"),
        MultiProcessDataLoader(QuestionReader(), tiny_data / "dev.json", batch_size=10),
    )
    loader.index_with(Vocabulary.empty())
    assert [len(model(**batch)["answers"]) for batch in loader] == [10, 10, 4]
    assert model.get_metrics(reset=True)["total"] == 24
