import re

from hypothesis import given
from hypothesis import strategies as st

from model_store.text.classic import tokenise
from model_store.text.tokens import words_of
from tests.model_store.samples import seeded


def published_cleaning(text):
    text = re.sub(r"[^\x00-\x7f]", "", text)
    text = re.sub(r"@\S+ ?", "", text)
    text = re.sub(r"\S*https?:\S*", "", text)
    text = re.sub(r"[!-/:-@\[-`{-~]", " ", text)
    text = re.sub(r"[\r\n0-9]", "", text)
    return re.sub(" +", " ", text).lower().rstrip().split(" ")


@seeded
@given(
    st.lists(st.sampled_from([*"aB @_.'1\r\n\té ", "http:", "https:"]), max_size=25).map("".join)
)
def test_it_gives_the_words_of_the_published_cleaning(text):
    assert words_of(tokenise([text], False)) == published_cleaning(text)


def test_negation_still_ends_at_punctuation():
    marked = words_of(tokenise(["I don't like it, not bad. ok"], True))
    assert marked == ["i", "don", "t", "NOT_like", "NOT_it", "not", "NOT_bad", "ok"]
