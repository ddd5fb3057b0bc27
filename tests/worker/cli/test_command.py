from pathlib import Path

import click
import pytest

from model_store.errors import TallybirdError
from worker.cli.command import command
from worker.cli.parameters import option
from worker.cli.shared_options import GivenSettings
from worker.options import Connection, Topics


@command
@option("--rate", "A pace.", type=float)
def sample(connection: Connection, topics: Topics, given: GivenSettings, rate):
    return {**vars(connection), **vars(topics), "given": given, "rate": rate}


@command
@option("--port", "A port.", default=1)
def other(port):
    return port


@pytest.fixture
def parse(tmp_path, monkeypatch, own_logging):
    app = click.Group(commands=[sample, other])

    def run(*arguments, config=None, **variables):
        if config is not None:
            (tmp_path / "config.toml").write_text(config)
            arguments += ("--config", str(tmp_path / "config.toml"))
        for name, value in variables.items():
            monkeypatch.setenv(f"TALLYBIRD_{name}", value)
        return app.main(["sample", *arguments], standalone_mode=False)

    return run


def test_with_nothing_given_the_declared_defaults_apply(parse):
    assert parse() == {**vars(Connection()), **vars(Topics()), "given": {}, "rate": None}


def test_an_option_beats_a_variable_which_beats_the_file(parse):
    config = 'brokers = "file"\ngroup = "file"\noutput = "file"'
    values = parse("--brokers", "option", config=config, BROKERS="variable", GROUP="variable")

    assert [values[name] for name in ("brokers", "group", "output")] == [
        "option",
        "variable",
        "file",
    ]


def test_values_take_their_declared_types_from_every_source(parse):
    values = parse("--rate", "2.5", config='kafka_config = "k.properties"', PARTITIONS="3")

    assert (values["rate"], values["partitions"]) == (2.5, 3)
    assert values["kafka_config"] == Path("k.properties")


@pytest.mark.parametrize(
    ("arguments", "sources"),
    [
        (["--classes", "very good", "--classes", "bad"], {}),
        (["--classes", "very good, bad"], {}),
        ([], {"CLASSES": "very good,bad"}),
        ([], {"config": 'classes = ["very good", "bad"]'}),
        ([], {"config": 'classes = "very good,bad"'}),
    ],
)
def test_a_list_is_repeated_or_separated_by_commas(parse, arguments, sources):
    assert parse(*arguments, **sources)["given"] == {"classes": ("very good", "bad")}


def test_an_empty_value_clears_the_classes_or_the_label_map(parse):
    assert parse("--classes", "", "--label-map", "")["given"] == {"classes": (), "label_map": {}}


def test_a_path_in_the_file_may_start_at_home(parse):
    assert parse(config='kafka-config = "~/k"')["kafka_config"] == Path.home() / "k"


def test_only_given_settings_are_passed_on_even_when_they_equal_the_default(parse):
    config = 'negation = true\n[label-map]\n"Very, very good" = "good"'

    assert parse("--alpha", "1", config=config, BINARY="false")["given"] == {
        "alpha": 1.0,
        "binary": False,
        "negation": True,
        "label_map": {"Very, very good": "good"},
    }


def test_the_file_may_hold_the_keys_of_other_commands(parse):
    assert parse(config="port = 9\nrate = 4")["rate"] == 4


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ('broker = "x"', "unknown key 'broker'; did you mean 'brokers'"),
        ("brokers = x", "not valid TOML"),
        ('brokers = ["a", "b"]', "takes a plain value"),
        ("partitions = 1.5", "not a valid integer"),
        ('client = "java"', "not one of"),
        ('label-map = "a"', "FROM=TO"),
    ],
)
def test_a_mistake_in_the_file_is_named(parse, config, complaint):
    with pytest.raises((TallybirdError, click.BadParameter), match=complaint):
        parse(config=config)
