import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.text.scripts import is_non_latin, is_non_latin_question


@pytest.mark.parametrize(
    "question", ["东京塔有多高？", "iPhoneの価格は?", "탑의 높이는?", "Где мост?", "أين الجسر؟", "หอคอยสูงเท่าไร"]
)
def test_question_in_other_script_is_detected(question):
    assert is_non_latin_question(question)


@pytest.mark.parametrize(
    "question", ["What does 東京タワー mean?", "東京 population", "Zoë’s café?", "dose in µg", "12?", ""]
)
def test_english_question_with_foreign_term_is_accepted(question):
    assert not is_non_latin_question(question)


@given(st.text("ae z1", max_size=20), st.text("橋ж", max_size=20))
def test_text_is_non_latin_when_most_letters_are(latin, other):
    assert is_non_latin(latin + other) == (len(other) > sum(map(str.isalpha, latin)))
