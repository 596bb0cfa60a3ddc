import pytest
import torch
from allennlp.data import Vocabulary
from allennlp.models import Model

import squad2_plugins.plugin  # noqa: F401


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


@pytest.fixture(scope="session", params=[-1, 0], ids=["cpu", "cuda"])
def cuda_device(request):
    """AllenNLP's device id for the CPU, and for a GPU if one is available."""
    if request.param >= torch.cuda.device_count():
        pytest.skip("needs a GPU")
    return request.param


@pytest.fixture(scope="session")
def build_model(tiny_config):
    """Build the untrained model of a `tiny_config`, in evaluation mode."""
    return lambda name, **overrides: Model.from_params(
        tiny_config(name, **overrides)["model"], vocab=Vocabulary.empty()
    ).eval()
