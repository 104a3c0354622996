"""The list of commands, and the one that opens the window."""

import os
import sys

import click

from bpe_studio.cli import (
    balancing,
    coding,
    evaluating,
    exporting,
    options,
    pruning,
    studying,
    training,
)
from bpe_studio.cli.commands import Command
from bpe_studio.errors import BpeError

_DISPLAY_SETTINGS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


class _InOrder(click.Group):
    """Lists the commands in the order of a job, not of the alphabet."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="bpe-studio", message="%(prog)s %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """Train, inspect and export BPE tokenizers. Without a command, opens the window.

    \b
    bpe-studio train corpus.txt -o my-tokenizer --vocab-size 32000
    echo "Hello, world" | bpe-studio encode my-tokenizer
    bpe-studio train --help
    """
    if context.invoked_subcommand is None:
        context.invoke(open_window, paths=())


@app.command("open")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
def open_window(paths: tuple[str, ...]) -> None:
    """Open the window with these corpora, models or a project."""
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_SETTINGS)):
        # Qt would abort, with a page of advice on its plugins.
        raise BpeError(
            "there is no display to open the window on; bpe-studio --help lists commands"
        )

    from bpe_studio.gui.app import main

    click.get_current_context().exit(main(options.with_wildcards(paths)))


for function in (
    training.train,
    balancing.balance,
    training.count,
    coding.encode,
    coding.decode,
    training.shard,
    exporting.configure,
    pruning.prune,
    exporting.export,
    evaluating.evaluate,
    studying.explain,
    studying.candidates,
    studying.compare,
    studying.health,
    studying.vocabulary,
):
    app.add_command(Command(function))
