"""Dataset readers, fields, token indexers and the data loader."""

from squad2_plugins.plugin.data.field import QuestionBatch, QuestionField
from squad2_plugins.plugin.data.loader import PassageLoader
from squad2_plugins.plugin.data.reader import QuestionReader
from squad2_plugins.plugin.data.text_field_reader import TextFieldReader
from squad2_plugins.plugin.data.token_indexer import WordFeatureIndexer

__all__ = ["PassageLoader", "QuestionBatch", "QuestionField", "QuestionReader", "TextFieldReader", "WordFeatureIndexer"]
