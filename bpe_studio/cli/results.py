"""The results of the analyses, as lines to read and as JSON."""

from collections.abc import Iterator, Mapping, Sequence

from bpe_studio.analysis.candidates import Round
from bpe_studio.analysis.comparison import Comparison
from bpe_studio.analysis.explanation import Explanation, Node
from bpe_studio.analysis.health import Health
from bpe_studio.analysis.vocabulary import KINDS
from bpe_studio.cli.tables import Cell, one_line, table
from bpe_studio.display import token_text
from bpe_studio.model import Model
from bpe_studio.tokenizer import Tokenizer

_SAMPLES = 5
_SAMPLE_CHARACTERS = 12
_DIFFERENCES_LISTED = 40


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    if not explanation.tokens:
        yield "No tokens: the text is empty, or this model drops it."
    for token in explanation.tokens:
        yield from _tree(token)
    if explanation.merges:
        yield ""
        rows: list[list[Cell]] = [
            [merge.rank, merge.count, " + ".join(part.text for part in merge.parts), merge.text]
            for merge in explanation.merges
        ]
        yield from table(["rank", "count", "merge", "result"], rows)


def _tree(root: Node) -> Iterator[str]:
    waiting = [(root, "", "")]
    while waiting:
        node, branch, indent = waiting.pop()
        facts = [f"ID {node.id}", node.rank and f"rank {node.rank:,}"]
        facts += [node.count and f"count {node.count:,}", node.note]
        if node.candidates:
            facts.append("the longest match")
        yield f"{branch}{node.text}  ({', '.join(str(fact) for fact in facts if fact)})"
        for from_last, child in enumerate(reversed(node.parts or node.candidates[1:])):
            fork, stem = ("├─ ", "│  ") if from_last else ("└─ ", "   ")
            waiting.append((child, indent + fork, indent + stem))


def round_lines(found: Round) -> Iterator[str]:
    yield found.verdict()
    rows: list[list[Cell]] = [
        [token_text(found.model, left), token_text(found.model, right), count, found.mark(row)]
        for row, (left, right, count) in enumerate(found.pairs)
    ]
    if rows:
        yield from ("", *table(["left", "right", "count", "result"], rows))


def comparison_lines(
    models: Mapping[str, Tokenizer], text: str, comparison: Comparison
) -> Iterator[str]:
    shared = len(next(iter(comparison.shared.values())))
    counts = comparison.token_counts
    rows: list[list[Cell]] = [
        [
            name,
            *([counts[name]] if text else []),
            *(len(one), shared, len(comparison.only[name])),
            _samples(one.model, comparison.only[name]),
        ]
        for name, one in models.items()
    ]
    titles = ["vocabulary", "shared", "only here", "such as"]
    yield from table(["model", *(["tokens"] if text else []), *titles], rows)
    if not text:
        return
    yield ""
    places = comparison.differences
    if not places:
        yield "The models cut this text alike."
        return
    rows = [
        [
            start,
            *(_cut(models[name].model, ids) for name, ids in comparison.ids_in(start, end).items()),
        ]
        for start, end in places[:_DIFFERENCES_LISTED]
    ]
    yield from table(["at", *map(one_line, models)], rows)
    if len(places) > _DIFFERENCES_LISTED:
        yield f"… {len(places):,} places in all; --json lists them."


def _cut(model: Model, ids: Sequence[int]) -> str:
    return "│".join(token_text(model, id_) for id_ in ids) or "(dropped)"


def comparison_json(models: Mapping[str, Tokenizer], comparison: Comparison) -> dict[str, object]:
    def listed(name: str, ids: Sequence[int]) -> list[str]:
        return [token_text(models[name].model, id_) for id_ in ids]

    first = next(iter(models))
    return {
        "models": [
            {
                "model": name,
                "vocab_size": len(models[name]),
                "tokens": len(annotation.ids),
                "ids": annotation.ids.tolist(),
                "spans": list(
                    zip(annotation.starts.tolist(), annotation.ends.tolist(), strict=True)
                ),
                "boundaries": comparison.boundaries[name],
                "only": listed(name, comparison.only[name]),
            }
            for name, annotation in comparison.annotations.items()
        ],
        "differences": comparison.differences,
        "shared": listed(first, comparison.shared[first]),
    }


def health_lines(health: Health, tokens: Sequence[int]) -> Iterator[str]:
    model = health.table.model
    for id_ in tokens:
        uses = health.uses(id_)
        yield f"{token_text(model, id_)}  (ID {id_}, uses {uses:,})"
        yield from (f"  {before}│{token}│{after}" for before, token, after in health.examples(id_))
    if tokens:
        return
    rows: list[list[Cell]] = [
        [KINDS[kind].title, len(ids), _samples(model, ids)] for kind, ids in health.kinds.items()
    ]
    yield from table(["kind", "tokens", "such as"], rows)
    yield ""
    columns = 2 if health.usage is None else 3
    yield from table(["script", "tokens", "uses"][:columns], health.scripts)


def health_json(health: Health, tokens: Sequence[int]) -> dict[str, object]:
    return {
        "vocab_size": health.table.model.size,
        "kinds": health.kinds,
        "scripts": [share._asdict() for share in health.scripts],
        "tokens": [
            {
                "id": id_,
                "uses": health.uses(id_),
                "examples": [example._asdict() for example in health.examples(id_)],
            }
            for id_ in tokens
        ],
    }


def _samples(model: Model, ids: Sequence[int]) -> str:
    """A few tokens from all over the list."""
    texts = [token_text(model, id_) for id_ in ids[:: max(len(ids) // _SAMPLES, 1)][:_SAMPLES]]
    return "  ".join(
        text if len(text) <= _SAMPLE_CHARACTERS else text[:_SAMPLE_CHARACTERS] + "…"
        for text in texts
    )
