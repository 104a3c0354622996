"""The list of commands, and the two that open the window."""

import os
import sys
from typing import Annotated

import typer

from bpe_studio.cli import coding, evaluating, exporting, options, pruning, studying, training
from bpe_studio.cli.commands import command
from bpe_studio.cli.terminal import write_lines
from bpe_studio.errors import BpeError

_DISPLAY_SETTINGS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        write_lines([f"bpe-studio {version('bpe-studio')}"])
        raise typer.Exit


@app.callback(invoke_without_command=True)
def studio(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train, inspect and export BPE tokenizers. Without a command, opens the window."""
    if context.invoked_subcommand is None:
        open_window()


@app.command("open")
def open_window(paths: Annotated[list[str] | None, typer.Argument(metavar="PATH")] = None) -> None:
    """Open the window with these corpora or models."""
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_SETTINGS)):
        # Qt would abort, with a page of advice on its plugins.
        raise BpeError(
            "there is no display to open the window on; bpe-studio --help lists commands"
        )

    from bpe_studio.gui.app import main

    raise typer.Exit(main(options.with_wildcards(paths)))


for function in (
    training.train,
    training.count,
    coding.encode,
    coding.decode,
    training.shard,
    exporting.configure,
    pruning.prune,
    exporting.export,
    exporting.vocabulary,
    evaluating.evaluate,
    studying.explain,
    studying.compare,
    studying.health,
):
    app.command()(command(function))
