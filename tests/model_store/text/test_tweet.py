import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.text.characters import alphabet
from model_store.text.tokens import words_of
from model_store.text.tweet import tokenise
from tests.model_store.samples import seeded, texts


def words(text, negation=False):
    return words_of(tokenise([text], negation))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("Hello,  WORLD.\r\n", "hello world"),
        ("ÉTÉ Привет ΟΔΟΣ 한국어", "été привет οδοσ 한국어"),
        ("ＷＩＤＥ 𝐛𝐨𝐥𝐝", "wide bold"),
        ("don’t don't don&#39;t 'quoted'", "don't don't don't quoted"),
        ("salt &amp; pepper &ampere", "salt pepper ampere"),
        ("really?! yes", "really ? ! yes"),
        ("#Covid_19 # tag", "#covid_19 tag"),
        ("@bob hi @al_1: there", "hi there"),
        ("see https://t.co/aB1?x=2 and www.example.org/a now", "see and now"),
        (":) :-( ;D &lt;3 note:please", ":) :-( ;d <3 note please"),
        ("wow😀👍🏽❤️", "wow 😀 👍 ❤"),
        ("我爱你 好", "我爱 爱你 好"),
        ("okดีมากhttp://x.y/zดี", "ok ดี ีม มา าก ดี"),
        ("أَحْمَد احمد", "احمد احمد"),
        ("half\ud83dpair nul\0byte", "half pair nul byte"),
    ],
)
def test_it_keeps_what_carries_sentiment(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("not very good, but cheap", "not NOT_very NOT_good but cheap"),
        ("didn’t like it! fine", "didn't NOT_like NOT_it ! fine"),
        ("No way. Never again", "no NOT_way never NOT_again"),
        ("nothing ant's good", "nothing ant's good"),
    ],
)
def test_negation_marks_words_up_to_the_next_punctuation(text, expected):
    assert words(text, negation=True) == expected.split()


@seeded
@given(st.lists(texts | st.text("&amp;:/'nt<3#@w.ด", max_size=9), max_size=6))
def test_a_text_is_read_the_same_whatever_its_neighbours(batch):
    together = tokenise(batch, True)
    alone = [tokenise([text], True) for text in batch]
    assert words_of(together) == [word for tokens in alone for word in words_of(tokens)]
    hashes = [word for tokens in alone for word in tokens.hashes[: tokens.firsts[-1]]]
    assert list(together.hashes[: together.firsts[-1]]) == hashes


def test_very_long_words_differ_though_their_spelling_is_cut_short():
    tokens = tokenise(["a" * 500 + "b", "a" * 500 + "c"], False)
    assert words_of(tokens) == ["a" * 64] * 2
    assert tokens.hashes[0] != tokens.hashes[1]


def test_characters_mean_on_every_python_what_they_meant_to_the_first_release():
    assert words("old\ua7cbnew") == ["old", "new"]  # A letter since Unicode 16.
    assert zlib.crc32(alphabet()) == 0x6986CD07  # From commit 7002829 on Python 3.11.
