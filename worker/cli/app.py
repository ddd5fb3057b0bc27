"""The list of commands. Their modules import nothing heavy until a command runs."""

import click

from worker.cli.file_commands import classify, learn
from worker.cli.journal_commands import claim_journal, erase, journal, rebuild, reset_mark, restore
from worker.cli.judging_commands import card, compare, evaluate
from worker.cli.local_commands import demo, synthetic
from worker.cli.model_commands import explain, generate, inspect
from worker.cli.replay_command import replay
from worker.cli.review_command import review
from worker.cli.stream_commands import broker, doctor, run, send

SECTIONS = {
    "Run on Kafka": [run, send, replay, review, doctor],
    "Undo mistakes": [journal, rebuild, restore, erase, reset_mark, claim_journal],
    "Try it locally": [demo, broker, synthetic],
    "Work on files": [learn, classify],
    "Judge a model": [evaluate, compare, card],
    "Look inside a model": [inspect, explain, generate],
}


class App(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let the general options come before the command as well as after it."""
        name = next((word for word in args if word in self.commands), None)
        if name and args[0].startswith(("--config", "--verbose", "--log-format")):
            args.insert(0, args.pop(args.index(name)))
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            rows = [(f"{each.name:10}", each.get_short_help_str(120)) for each in commands]
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(
    cls=App,
    commands=[command for commands in SECTIONS.values() for command in commands],
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Every option is also a TALLYBIRD_* variable and a key in --config FILE.",
)
@click.version_option(package_name="tallybird", message="%(prog)s %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """Learn a tweet classifier as labels arrive, and classify everything else."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())
