"""Write fixtures/sample: small SQuAD 2.0 files on invented subjects, deterministically.

A passage states four of its subject's six facts. Its questions ask for all six, so a third have no answer.
"""

import json
import random
from pathlib import Path

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "fixtures" / "sample"
FACTS_PER_PASSAGE = 4

# For each topic: the name templates of its subjects, and its facts as (answer type, sentences, questions).
# In a template, {s} is the subject and {a} the answer.
TEMPLATES_BY_TOPIC = {
    "Towns": (
        ["{}", "Port {}", "Upper {}"],
        [
            (
                "year",
                ["{s} was founded in {a}.", "Settlers founded the town in {a}.", "Founded in {a}, {s} grew slowly."],
                ["When was {s} founded?", "In what year was the town of {s} founded?"],
            ),
            (
                "thousands",
                ["About {a} people live in {s}.", "The last census counted {a} people in the town."],
                ["How many people live in {s}?", "How many people does {s} have?"],
            ),
            (
                "person",
                ["The mayor of {s} is {a}.", "{a} has been its mayor since the flood."],
                ["Who is the mayor of {s}?", "Who serves as mayor in {s}?"],
            ),
            (
                "goods",
                ["{s} exports {a} to the coast.", "Its merchants export {a}, mostly by barge."],
                ["What does {s} export?", "What do the merchants of {s} export?"],
            ),
            (
                "river",
                ["{s} stands on the {a}.", "The {a} runs past its market square."],
                ["Which river does {s} stand on?", "What river runs through {s}?"],
            ),
            (
                "month",
                ["A fair is held in {s} every {a}.", "Each {a}, a fair fills the streets."],
                ["In which month is the fair at {s}?", "What month does {s} hold its fair?"],
            ),
        ],
    ),
    "Ferries": (
        ["the {}", "the {} Star", "the Lady {}"],
        [
            (
                "year",
                ["{s} was launched in {a}.", "Launched in {a}, {s} is still in service."],
                ["When was {s} launched?", "In what year was {s} launched?"],
            ),
            (
                "hundreds",
                ["{s} has room for {a} passengers.", "Up to {a} passengers can sit on her two decks."],
                ["How many passengers can {s} take?", "How many passengers fit on {s}?"],
            ),
            (
                "person",
                ["The captain of {s} is {a}.", "Her captain, {a}, used to be a pilot."],
                ["Who is the captain of {s}?", "Who is her captain?"],
            ),
            (
                "location",
                ["{s} sails to {a} twice a day.", "In fair weather she sails as far as {a}."],
                ["Where does {s} sail?", "Where does the ferry sail to?"],
            ),
            (
                "colour",
                ["The hull of {s} is painted {a}.", "She is painted {a} so that she shows in fog."],
                ["What colour is {s} painted?", "What colour is the hull of {s}?"],
            ),
            (
                "goods",
                ["In winter {s} carries a cargo of {a}.", "Her usual cargo is {a}."],
                ["What cargo does {s} carry?", "What is the cargo of {s}?"],
            ),
        ],
    ),
    "Bridges": (
        ["{} Bridge", "the {} Viaduct"],
        [
            (
                "year",
                ["{s} opened in {a}.", "After long delays, it opened to traffic in {a}."],
                ["When did {s} open?", "In what year was {s} opened?"],
            ),
            (
                "length",
                ["{s} is {a} long.", "At {a} long, it is the largest in the district."],
                ["How long is {s}?", "How long is the bridge?"],
            ),
            (
                "person",
                ["{s} was designed by {a}.", "{a} designed it for the railway company."],
                ["Who designed {s}?", "Who was {s} designed by?"],
            ),
            (
                "material",
                ["{s} is made of {a}.", "Its arches are made of {a} from the hills."],
                ["What is {s} made of?", "What material is the bridge made of?"],
            ),
            (
                "river",
                ["{s} crosses the {a}.", "It carries the north road over the {a}."],
                ["Which river does {s} cross?", "What river flows under {s}?"],
            ),
            (
                "disaster",
                ["{s} was once damaged by {a}.", "Two piers were damaged by {a} and had to be rebuilt."],
                ["What damaged {s}?", "What was the bridge damaged by?"],
            ),
        ],
    ),
    "Inventors": (
        ["Ada {}", "Mira {}", "Doctor {}"],
        [
            (
                "year",
                ["{s} died in {a}.", "She kept a workshop until she died in {a}."],
                ["When did {s} die?", "In what year did {s} die?"],
            ),
            (
                "location",
                ["{s} was born in {a}.", "Born in {a}, she left school early."],
                ["Where was {s} born?", "Where was the inventor born?"],
            ),
            (
                "person",
                ["{s} married {a}.", "Late in life she married {a}, a printer."],
                ["Who did {s} marry?", "Who was {s} married to?"],
            ),
            (
                "device",
                ["{s} invented {a}.", "She is remembered because she invented {a}."],
                ["What did {s} invent?", "What device did she invent?"],
            ),
            (
                "subject",
                ["{s} studied {a} at night school.", "For six years she studied {a}."],
                ["What did {s} study?", "Which subject did {s} study?"],
            ),
            (
                "tens",
                ["{s} held {a} patents.", "In all, {a} patents bear her name."],
                ["How many patents did {s} hold?", "How many patents does she have?"],
            ),
        ],
    ),
}
ANSWERS_BY_TYPE = {
    "goods": "salt|wool|dried fish|pine timber|honey|blue slate|barley|smoked cheese|copper wire|apples",
    "month": "January|February|March|April|June|July|August|September|October|November",
    "colour": "red|dark green|yellow|pale blue|white|orange|bright purple|black",
    "material": "granite|cast iron|red brick|oak|limestone|steel|grey sandstone|concrete",
    "disaster": "a flood|an earthquake|drifting ice|a fire|a runaway barge|a landslide|lightning",
    "device": "a folding ladder|a tide clock|a silent loom|a steam kettle|a seed drill|a fog lamp|a pocket barometer",
    "subject": "chemistry|geometry|naval history|botany|optics|music|law|astronomy",
}
# The splits have disjoint prefixes, so no name in dev occurs in train.
NAME_PREFIXES = {
    "train": "Bal Cor Dun Fen Gar Hol Kel Lor Mar Nor Pel Ros Tam Vel",
    "dev": "Ash Brin Jor Quel Sev Ul Wyn Zor",
}
NAME_SUFFIXES = [
    "ack",
    "amar",
    "by",
    "dale",
    "ec",
    "ford",
    "ik",
    "ila",
    "mont",
    "ow",
    "rin",
    "sey",
    "ton",
    "vik",
    "wick",
]
REGIONS = {"train": ["Tamrin", "Norsey", "Velow", "Garmont", "Holby"], "dev": ["Quelmont"]}
PASSAGES_PER_ARTICLE = 10

DEMO_CONTEXT = (
    "Zorvik Bridge was designed by Brinila Ashec. It carries the north road over the Ulrin River. "
    "Its arches are made of red brick from the hills. After long delays, it opened to traffic in 1887."
)
DEMO_QUESTIONS = [
    "Who designed Zorvik Bridge?",
    "When did Zorvik Bridge open?",
    "What is the bridge made of?",
    "How long is Zorvik Bridge?",
]


def generate_name(split: str, generator: random.Random) -> str:
    return generator.choice(NAME_PREFIXES[split].split()) + generator.choice(NAME_SUFFIXES)


def generate_answer(answer_type: str, split: str, generator: random.Random) -> str:
    if answer_type in ANSWERS_BY_TYPE:
        return generator.choice(ANSWERS_BY_TYPE[answer_type].split("|"))
    name = generate_name(split, generator)
    return {
        "year": str(generator.randint(1700, 1990)),
        "thousands": f"{generator.randint(12, 480) * 100:,}",
        "hundreds": str(generator.randint(10, 90) * 10),
        "tens": str(generator.randint(3, 60)),
        "length": f"{generator.randint(40, 900)} metres",
        "person": f"{name} {generate_name(split, generator)}",
        "location": name + generator.choice(["", " Harbour", " Island"]),
        "river": f"{name} River",
    }[answer_type]


def generate_paragraph(topic: str, split: str, paragraph_id: str, generator: random.Random) -> dict:
    name_templates, facts = TEMPLATES_BY_TOPIC[topic]
    subject = generator.choice(name_templates).format(generate_name(split, generator))
    context, qas = "", []
    for fact_index, (answer_type, sentences, questions) in enumerate(generator.sample(facts, len(facts))):
        answers = []
        if fact_index < FACTS_PER_PASSAGE:
            # A passage starts with a fact's first template, which always names the subject.
            template = generator.choice(sentences) if fact_index else sentences[0]
            prefix, suffix = template.replace("{s}", subject).split("{a}")
            text = generate_answer(answer_type, split, generator)
            context += prefix[:1].upper() + prefix[1:]
            answers.append({"text": text, "answer_start": len(context)})
            context += f"{text}{suffix} "
        question = generator.choice(questions).format(s=subject)
        qas.append(
            {
                "id": f"{paragraph_id}-{fact_index + 1}",
                "question": question,
                "answers": answers,
                "is_impossible": not answers,
            }
        )
    generator.shuffle(qas)
    return {"context": context.rstrip(), "qas": qas}


def generate_squad_json(split: str) -> str:
    generator = random.Random(split)
    articles = []
    for region in REGIONS[split]:
        for topic in TEMPLATES_BY_TOPIC:
            paragraph_ids = (f"{region}-{topic}-{index + 1}".lower() for index in range(PASSAGES_PER_ARTICLE))
            paragraphs = ",\n".join(
                json.dumps(generate_paragraph(topic, split, paragraph_id, generator)) for paragraph_id in paragraph_ids
            )
            articles.append(f'{{"title": "{topic} of {region}", "paragraphs": [\n{paragraphs}\n]}}')
    return '{"version": "v2.0", "data": [\n' + ",\n".join(articles) + "\n]}\n"


def main() -> None:
    for split in REGIONS:
        (OUTPUT_DIRECTORY / f"{split}-v2.0.json").write_text(generate_squad_json(split))
    lines = (json.dumps({"question": question, "context": DEMO_CONTEXT}) + "\n" for question in DEMO_QUESTIONS)
    (OUTPUT_DIRECTORY / "questions.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
