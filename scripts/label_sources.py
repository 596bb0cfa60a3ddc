"""Write each `teacher_path` of a config: python scripts/label_sources.py CONFIG --model TEACHER_DIRECTORY

The lines are those of `squad2 answer`. Unlabelled questions come first, then the sources in order of `teacher_weight`.
Interrupt it at any time: the files are usable for training, and the next run continues them.
"""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

from allennlp.common import Params
from tqdm import tqdm

from squad2_plugins import Reader
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.formats.download import resolve_data_path
from squad2_plugins.core.records import Record
from squad2_plugins.plugin.data.sources import parse_sources

CANDIDATE_COUNT = 5
QUESTIONS_PER_WRITE = 256
ANSWER_LINE = re.compile(rb'\{"id": ?.*"no_answer_probability":')


def resume_file(path: Path) -> set[str | int]:
    """Create `path` or remove its incomplete last line, and return the ids that it has."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        *lines, incomplete_line = file.read().split(b"\n")
        if not all(map(ANSWER_LINE.match, lines or filter(None, [incomplete_line]))):
            raise InputError(f"{path} exists and is not the output of `squad2 answer`")
        file.truncate(file.tell() - len(incomplete_line))
    return {json.loads(line)["id"] for line in lines}


def append_answers(reader: Reader, records: Sequence[Record], path: Path) -> None:
    with path.open("a", encoding="utf-8") as file, tqdm(desc=path.name, total=len(records), disable=None) as progress:
        for batch in batched(records, QUESTIONS_PER_WRITE, strict=False):
            file.write("".join(json.dumps(answer.to_json()) + "\n" for answer in reader.answer_records(batch)))
            file.flush()
            progress.update(len(batch))


def label_sources(data_path: object, reader: Reader, max_questions: int | None = None) -> int:
    """Label the next `max_questions` questions, or all, and return their number."""
    sources = [source for source in parse_sources(data_path, is_training=True) if source.teacher_path]
    if not sources:
        raise InputError("no source in train_data_path has a teacher_path")
    jobs: list[tuple[float, Path, list[Record]]] = []
    for source in sources:
        path = Path(str(source.teacher_path))
        ids = resume_file(path)
        questions = read_questions(resolve_data_path(str(source.path)))
        if questions.repeated_ids:
            raise InputError(f"a teacher needs unique question ids: {questions.summary()}")
        records = [record for record in questions.records if record.id not in ids]
        jobs.append((float("inf"), path, [record for record in records if record.golds is None]))
        # Training ignores the teacher for an unanswerable question, unless it trusts the teacher's abstentions.
        labelled = [
            record for record in records if record.golds or (record.golds == () and source.trust_teacher_abstentions)
        ]
        jobs.append((source.teacher_weight, path, labelled if source.teacher_weight else []))
    count = 0
    for _, path, records in sorted(jobs, key=lambda job: (-job[0], len(job[2]))):
        if records := records[: None if max_questions is None else max(max_questions - count, 0)]:
            append_answers(reader, records, path)
            count += len(records)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config")
    parser.add_argument("--model", required=True, metavar="DIR", help="the teacher, from `squad2 export`")
    parser.add_argument("--max-questions", type=int, metavar="N", help="stop after N more questions")
    parser.add_argument("--threads", type=int, metavar="N", help="default: the CPU count")
    parser.add_argument("-o", "--overrides", default="", help="as in `allennlp train`")
    arguments = parser.parse_args()
    try:
        data_path = Params.from_file(arguments.config, arguments.overrides)["train_data_path"]
        reader = Reader.load(arguments.model, threads=arguments.threads, top_k=CANDIDATE_COUNT)
        print(f"Labelled {label_sources(data_path, reader, arguments.max_questions):,} questions")
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted; run the same command to continue")


if __name__ == "__main__":
    main()
