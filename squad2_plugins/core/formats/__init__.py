"""Reading of question files in every supported format into the same records.

A file is parsed into rows (`json_rows`, `delimited`, `workbooks`, `parquet`) and a row into entries (`shapes`).
An entry becomes a record (`reading`) when it has an id (`ids`) and its answers (`labels`) are aligned (`alignment`).
"""

from squad2_plugins.core.formats.question_file import QuestionFile
from squad2_plugins.core.formats.reading import read_questions, stream_questions
from squad2_plugins.core.formats.request import parse_request

__all__ = ["QuestionFile", "parse_request", "read_questions", "stream_questions"]
