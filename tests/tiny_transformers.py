"""Tiny random Hugging Face checkpoints and their exports. Each is built once per session: do not modify them."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

from tests.cases import DEPOT, FERRY, ROUTE

MODEL_TYPES = ("bert", "distilbert", "roberta")
MAX_POSITIONS = 66

_CORPUS = [DEPOT, ROUTE, FERRY, "abcdefghijklmnopqrstuvwxyz 0123456789 It rose 5%. It fell 7%."] * 2


def _create_session_directory():
    directory = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


@cache
def build_tokenizer(model_type):
    import transformers

    if model_type == "roberta":
        from tokenizers.processors import RobertaProcessing

        tokenizer = ByteLevelBPETokenizer()
        special_tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        tokenizer.train_from_iterator(_CORPUS, 400, show_progress=False, special_tokens=special_tokens)
        tokenizer.post_processor = RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
        return transformers.RobertaTokenizerFast(tokenizer_object=tokenizer._tokenizer)
    trainer = BertWordPieceTokenizer()
    trainer.train_from_iterator(_CORPUS, 150, show_progress=False)
    # The trainer's ids depend on hash order, so they are reassigned for reproducibility.
    vocabulary = sorted(trainer.get_vocab(), key=lambda wordpiece: (wordpiece != "[PAD]", wordpiece))
    tokenizer = BertWordPieceTokenizer({wordpiece: index for index, wordpiece in enumerate(vocabulary)})
    tokenizer_class = transformers.BertTokenizerFast if model_type == "bert" else transformers.DistilBertTokenizerFast
    return tokenizer_class(tokenizer_object=tokenizer._tokenizer)


@cache
def build_checkpoint(model_type, has_span_head=True):
    import torch
    import transformers

    tokenizer = build_tokenizer(model_type)
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=MAX_POSITIONS,
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.2,
        **({"hidden_dim": 48} if model_type == "distilbert" else {"intermediate_size": 48}),
        **({"type_vocab_size": 1} if model_type == "roberta" else {}),
    )
    model_class = transformers.AutoModelForQuestionAnswering if has_span_head else transformers.AutoModel
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = model_class.from_config(config)
        for parameter in model.parameters():
            if parameter.dim() == 1:  # Zero biases and unit gains would hide a swapped or missing input.
                parameter.data += 0.1 * torch.randn_like(parameter)
    checkpoint_directory = _create_session_directory()
    model.save_pretrained(checkpoint_directory)
    tokenizer.save_pretrained(checkpoint_directory)
    return checkpoint_directory


@cache
def build_model_directory(model_type):
    from squad2_plugins.export.transformer import write_checkpoint

    model_directory = _create_session_directory()
    write_checkpoint(str(build_checkpoint(model_type)), model_directory)
    return model_directory
