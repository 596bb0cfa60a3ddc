import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.text.literals import expand_to_literals
from squad2_plugins.core.text.tokenizer import tokenize

NUMBERS = [".25", "-$1,250.50", "$-5", "−3.5", "+7", "-.5", "1e-5", "9:30", "1/2", "2 1/2", "10 000", "1\u00a0250"]
ADDRESSES = ["help@lists.example.org", "https://example.org/a_(b)?q=1#c", "www.example.org", "example.org/docs"]
ADDRESSES += ["git@example.org:a/b.git", "555-123-4567", "+44 20 7946 0958", "(555) 123-4567"]
PATHS = ["/etc/ssh/sshd_config", "~/.bashrc", "../a/b", r"C:\Users\me\a.txt", "src/main.py", "docs/api/v2"]
NAMES = ["settings.local.yaml", "my-file.tar.gz", "*.txt", ".env", ".NET", "ASP.NET", "v1.2.3", "MAX_SIZE", "$HOME"]
NAMES += ["C++", "System.Console.WriteLine", "--recover", "--no-answer-threshold", "-v", "ab12" * 32]


@pytest.mark.parametrize("literal", NUMBERS + ADDRESSES + PATHS + NAMES)
def test_every_token_of_literal_expands_to_whole_literal(literal):
    for template in ("{}", "Use {} now", "It is {}.", "One ({}), two", 'Type "{}"; go', "Run `{}`", "A:\n{}\nB"):
        text, start = template.format(literal), template.index("{}")
        tokens = tokenize(text)
        for span in zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True):
            if start <= span[0] < start + len(literal):
                assert expand_to_literals(text, *span) == (start, start + len(literal)), text


@pytest.mark.parametrize(
    "marked",
    [
        "It ran [1998]-2004",
        "It ran 1998-[2004]",
        "From 3.5-[4.5] mg",
        "From 10 - [20] mg",
        "It costs $[5.50]/month",
        "On 12/05/[2020]",
        "At 10.0.0.1:[8080]",
        "Set --port=[80]",
        "Both and/[or]",
        "A well-[known] bridge",
        "It ended.[The] next began",
        "Steps:\n- [5] apples",
        "Route 12 [100] times",
    ],
)
def test_separable_parts_stay_reachable(marked):
    text, span = marked.replace("[", "").replace("]", ""), (marked.index("["), marked.index("]") - 1)
    assert expand_to_literals(text, *span) == span


@given(st.text(" \n.-/@:a1$()\\_", min_size=1, max_size=40), st.data())
def test_expansion_contains_span_and_adds_no_outer_white_space(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    new_start, new_end = expand_to_literals(text, start, end)
    assert 0 <= new_start <= start < end <= new_end <= len(text)
    assert new_start == start or not text[new_start].isspace()
    assert new_end == end or not text[new_end - 1].isspace()
