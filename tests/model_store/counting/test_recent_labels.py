import random
from itertools import product

import numpy as np

from model_store.counting.recent_labels import NOTHING_REMEMBERED, RecentLabels, keys_of
from model_store.labels import NO_CLASS

SIZE = 50


def test_it_remembers_exactly_the_last_ids_also_across_copies():
    rng, oracle = random.Random(0), {}
    recent = RecentLabels(NOTHING_REMEMBERED, SIZE)
    for turn in range(600):
        id_, text, label = str(rng.randrange(45)), rng.choice("xy"), rng.randrange(3)
        (old,), _ = recent.exchange(
            keys_of([id_], [text]), np.array([label]), np.zeros(1, np.uint8)
        )
        assert old == oracle.get((id_, text), NO_CLASS)
        oracle[id_, text] = label
        if len(oracle) > SIZE:
            del oracle[next(iter(oracle))]
        if turn % 37 == 0:
            recent = RecentLabels(recent.remembered(), SIZE)


def test_every_id_and_text_has_a_key_of_its_own():
    strings = [
        "".join(each) for size in range(5) for each in product("a \0\U0010ffff", repeat=size)
    ]
    ids, texts = zip(*product(strings[1:], strings), strict=True)
    assert len(set(keys_of(ids, texts).tolist()) - {0}) == len(ids)
