"""`prune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from click import UsageError

from bpe_studio.cli import options
from bpe_studio.cli.commands import CORPUS, Argument
from bpe_studio.cli.progress import progress_bars
from bpe_studio.cli.saved import save_id_map, tell_embeddings, tell_saved
from bpe_studio.cli.tables import Figure, table
from bpe_studio.cli.terminal import tell, write_lines
from bpe_studio.options import Option
from bpe_studio.progress import run_to_end
from bpe_studio.project import Project

if TYPE_CHECKING:
    from bpe_studio.analysis.pruning import Pruning

_SIZES_SHOWN = 10


def prune(
    tokenizer: options.WholeModel,
    corpus: Annotated[list[Path] | None, Argument(CORPUS, "The text that the model must serve.")],
    project: Annotated[
        Path | None, Option("Use this project's training text, in place of a CORPUS.", "FILE")
    ],
    vocab_size: Annotated[int | None, Option("The size to prune to.", "N")],
    output: Annotated[Path | None, Option("Where to save.", "FOLDER")],
    id_map: Annotated[bool, Option("Also write id_map.json: each new ID's old one.")],
    reading: options.Reading,
    specials: options.Specials,
    threads: options.Threads,
    overwrite: options.Overwrite,
) -> None:
    """Remove the tokens that a corpus needs least.

    Without -o, it only shows how many more tokens the corpus would take at each size.
    """
    from bpe_studio.analysis.pruning import check_size, open_needs, pruning_steps
    from bpe_studio.formats import check_output_folder

    if bool(corpus) == bool(project):
        raise UsageError("give either a CORPUS or --project")
    if (output and vocab_size is None) or (id_map and not output):
        raise UsageError("saving takes both --vocab-size and --output (-o)")
    check_size(tokenizer.model, vocab_size)
    if output:
        check_output_folder(output, overwrite=overwrite, model=tokenizer.model)
    needs = Project.read(project) if project else options.with_wildcards(corpus)
    corpora = open_needs(needs, **reading)
    with progress_bars() as show:
        steps = pruning_steps(tokenizer, corpora, specials=specials, **threads)
        pruning = run_to_end(steps, show)
    if output is None or vocab_size is None:
        write_lines(_cost_lines(pruning, vocab_size))
        return
    pruned = pruning.pruned(vocab_size)
    note = pruned.save(output, overwrite=overwrite)
    tell(f"The corpus takes about {pruning.cost(vocab_size):.2%} more tokens than before.")
    tell_saved(pruned, output, note)
    tell_embeddings(pruned)
    if id_map:
        save_id_map(tokenizer, pruned, output)


def _cost_lines(pruning: "Pruning", wanted: int | None) -> list[str]:
    least, free = pruning.minimum_size, pruning.free_size
    sizes = {least + (free - least) * step // _SIZES_SHOWN for step in range(_SIZES_SHOWN + 1)}
    sizes |= {len(pruning.tokenizer), wanted or least}
    rows = [(size, Figure(f"{pruning.cost(size):+.2%}")) for size in sorted(sizes, reverse=True)]
    return table(["Vocabulary size", "Tokens in the corpus"], rows)
