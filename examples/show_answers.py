"""Print each question with its answer: python examples/show_answers.py QUESTIONS.jsonl ANSWERS.jsonl"""

import json
import sys
from pathlib import Path

questions, answers = (map(json.loads, Path(path).read_text(encoding="utf-8").splitlines()) for path in sys.argv[1:3])
previous_context = None
for question, answer in zip(questions, answers, strict=True):
    if question["context"] != previous_context:
        previous_context = question["context"]
        print(f"\n{previous_context}")
    print(f"  {question['question']}\n    {answer['answer'] or '(no answer)'}  [{answer['score']:.0%}]")
