import msgpack
import pytest

from model_store.errors import TallybirdError
from model_store.settings import Settings


@pytest.mark.parametrize(
    "given",
    [
        {"preset": "fancy"},
        {"alpha": 0},
        {"alpha": float("nan")},
        {"binary": "yes"},
        {"min_count": 0},
        {"half_life": 5},
        {"max_features": 1.5},
        {"classes": "ab"},
        {"classes": ["a", " A"]},
        {"label_map": {"a": ""}},
        {"label_map": {"pos": "a", "POS": "b"}},
        {"alhpa": 1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(given):
    with pytest.raises(TallybirdError, match=next(iter(given))):
        Settings.from_preset(**given)


def test_a_given_setting_overrides_its_preset_and_survives_storage():
    settings = Settings.from_preset(preset="classic", min_count=2, classes=["a"])
    assert (settings.tokeniser, settings.min_count) == ("classic", 2)
    assert Settings.from_preset(**msgpack.unpackb(msgpack.packb(settings.as_dict()))) == settings


def test_differences_cover_only_what_was_given():
    settings = Settings.from_preset(preset="plain", classes=["a"])
    assert settings.differences({"classes": ["a"], "alpha": 1}) == []
    assert settings.differences({"alpha": 2.0}) == ["alpha is 1.0, not 2.0"]


def test_labels_are_admitted_after_the_label_map():
    settings = Settings(classes=("Pos",), label_map={"very pos": "pos"})
    assert [settings.admits(label) for label in (" POS", "Very Pos", "neg")] == [True, True, False]


@pytest.mark.parametrize(
    ("preset", "change", "alike"),
    [
        ("plain", {"alpha": 2, "min_count": 5}, True),
        ("standard", {"alpha": 2}, False),
        ("standard", {"min_count": 5}, False),
        ("standard", {"lexicon": "none"}, False),
        ("plain", {"lexicon": "vader"}, False),
        ("plain", {"binary": True}, False),
        ("standard", {"half_life": 1000}, False),
    ],
)
def test_settings_learn_alike_unless_they_change_the_features_or_the_votes(preset, change, alike):
    changed = Settings.from_preset(preset=preset, **change)
    assert Settings.from_preset(preset=preset).learns_like(changed) == alike
