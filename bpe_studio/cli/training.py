"""`train` and `count`."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from bpe_studio.cli import options
from bpe_studio.cli.files import check_model_folder, check_output_file
from bpe_studio.cli.terminal import progress_bars, tell, tell_skipped
from bpe_studio.errors import BpeError

Recipe = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="byte-level (the default), end-of-word, characters, classroom or longest-match.",
    ),
]
Split = Annotated[
    str | None,
    Option(metavar="NAME", help="qwen3.5 (the default), qwen2, llama3, gpt4o, gpt2 or simple."),
]
Pattern = Annotated[
    str | None, Option(metavar="REGEX", help="An expression to split by, in place of --split.")
]
Special = Annotated[
    list[str] | None,
    Option(
        "--special",
        "--special-tokens",
        metavar="NAME",
        help="A special token, in place of the defaults. Repeats.",
    ),
]
SpecialId = Annotated[
    list[str] | None,
    Option(metavar="NAME=ID", help="A special token with its ID. Repeats."),
]
NoSpecials = Annotated[bool, Option("--no-specials", help="Leave out the default special tokens.")]
Weight = Annotated[
    list[float] | None,
    Option("--weight", "--weights", metavar="X", help="Multiplies counts. One for each corpus."),
]

_STOP_REASONS = {
    "size": "the size asked for was reached",
    "no-pairs": "no pair was left to merge",
    "min-count": "no pair left occurs min-count times; lower --min-count or add text",
    "limit": "the vocabulary is at its limit; set --max-token-length or raise --min-count",
}


def train(
    corpora: options.Corpora,
    output: options.OutputFolder,
    recipe: Recipe = None,
    split: Split = None,
    pattern: Pattern = None,
    vocab_size: Annotated[
        int | None, Option(metavar="N", help="All tokens, special ones too. By default 32000.")
    ] = None,
    merges: Annotated[
        int | None, Option(metavar="N", help="Merges to learn, in place of --vocab-size.")
    ] = None,
    min_count: Annotated[
        int | None, Option(metavar="N", help="Stop when the best pair is rarer than this.")
    ] = None,
    ties: Annotated[
        str | None, Option(metavar="RULE", help="oldest, first-name or last-name.")
    ] = None,
    special: Special = None,
    special_id: SpecialId = None,
    no_specials: NoSpecials = False,
    max_token_length: Annotated[
        int | None, Option(metavar="BYTES", help="The longest that a token may be.")
    ] = None,
    base: Annotated[
        str | None, Option(metavar="MODEL", help="A tokenizer to extend. Its IDs stay.")
    ] = None,
    weight: Weight = None,
    format: options.Format = None,
    field: options.Field = None,
    encoding: options.Encoding = "utf-8",
    threads: options.Threads = None,
    words: Annotated[
        bool, Option("--words", help="Keep the corpus's most frequent pieces in the model.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn a tokenizer and save it as a folder."""
    weights = _one_weight_each(weight, corpora)
    special_tokens = _special_tokens(special, special_id, no_specials)
    check_model_folder(output, overwrite=overwrite)

    from bpe_studio.project import Project
    from bpe_studio.training.steps import training_steps

    project = Project(
        corpora,
        recipe=recipe,
        split=split,
        pattern=pattern,
        vocab_size=vocab_size,
        merges=merges,
        min_count=min_count,
        ties=ties,
        special_tokens=special_tokens,
        max_token_length=max_token_length,
        threads=threads,
        base=base,
        format=format,
        field=field,
        encoding=encoding,
        weights=weights,
    )
    started = time.perf_counter()
    with progress_bars() as show, closing(training_steps(project)) as steps:
        for report in steps:
            show(report)
    seconds = time.perf_counter() - started
    tokenizer = report.tokenizer
    assert tokenizer is not None
    note = tokenizer.save(output, overwrite=overwrite, words=words)
    tell_skipped(report.skipped)
    tell(f"Training ended after {seconds:.1f} s: {_STOP_REASONS[str(tokenizer.stop_reason)]}.")
    tell(f"Saved {len(tokenizer):,} tokens to {output}")
    if note:
        tell(note)


def count(
    corpora: options.Corpora,
    output: Annotated[Path, options.output_file("A Parquet file.")],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Count on this Dask scheduler's workers.")
    ] = None,
    recipe: Recipe = None,
    split: Split = None,
    pattern: Pattern = None,
    special: Special = None,
    special_id: SpecialId = None,
    no_specials: NoSpecials = False,
    weight: Weight = None,
    format: options.Format = None,
    field: options.Field = None,
    encoding: options.Encoding = "utf-8",
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Save a corpus's piece counts, which train takes as a corpus."""
    check_output_file(output, corpora)

    from bpe_studio import api

    with progress_bars() as show:
        api.count(
            corpora,
            output,
            scheduler=scheduler,
            overwrite=overwrite,
            recipe=recipe,
            split=split,
            pattern=pattern,
            special_tokens=_special_tokens(special, special_id, no_specials),
            threads=threads,
            format=format,
            field=field,
            encoding=encoding,
            weights=_one_weight_each(weight, corpora),
            progress=show,
        )
    tell(f"Saved the counts to {output}")


def _one_weight_each(weights: list[float] | None, corpora: list[Path]) -> list[float]:
    if not weights:
        return [1] * len(corpora)
    if len(weights) != len(corpora):
        raise BpeError(
            f"give one --weight for each corpus, in order: {len(corpora)}, not {len(weights)}"
        )
    return weights


def _special_tokens(
    names: list[str] | None, numbered: list[str] | None, none: bool
) -> list[str] | dict[str, int] | None:
    if sum(map(bool, (names, numbered, none))) > 1:
        raise BpeError("give only one of --special, --special-id and --no-specials")
    if not numbered:
        return [] if none else names or None
    ids = {}
    for entry in numbered:
        name, _, number = entry.rpartition("=")
        if not name or not number.isdecimal():
            raise BpeError(f"--special-id takes NAME=ID, such as '<unk>=0', not {entry!r}")
        if name in ids:
            raise BpeError(f"--special-id gives {name!r} twice")
        ids[name] = int(number)
    return ids
