"""The coloured text as a page that stands alone."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from bpe_studio.batch import utf8
from bpe_studio.gui.inspector.boxes import Spans
from bpe_studio.gui.theme import DARK, LIGHT, Colors
from bpe_studio.outputs import whole_file


def write_html(text: str, spans: Spans, path: Path) -> None:
    head = f"""<!doctype html>
<meta charset="utf-8">
<title>{escape(path.stem)}</title>
<style>
main {{ font: 17px/1.7 system-ui, sans-serif; margin: 2em; white-space: pre-wrap }}
.dropped {{ opacity: .4 }}
[data-tokens] {{ border-bottom: 2px dotted }}
[data-tokens]::after {{ content: attr(data-tokens); font-size: 55%; vertical-align: super }}
{_rules(LIGHT)}
@media (prefers-color-scheme: dark) {{ {_rules(DARK)} }}
</style>
<main>"""
    with whole_file(path) as file:
        file.write(utf8(head))
        for element in _elements(text, spans):
            file.write(utf8(element))
        file.write(b"</main>\n")


def _rules(theme: Colors) -> str:
    fills = (f".t{index} {{ background: {fill} }}" for index, fill in enumerate(theme.tokens))
    return " ".join([f"body {{ background: {theme.card}; color: {theme.text} }}", *fills])


def _elements(text: str, spans: Spans) -> Iterator[str]:
    covered = 0
    for number, (start, end, ids) in enumerate(_groups(spans)):
        if start > covered:
            yield f'<span class="dropped">{_escaped(text[covered:start])}</span>'
        count = f' data-tokens="{len(ids)}"' if len(ids) > 1 else ""
        attributes = f'class="t{number % len(LIGHT.tokens)}" title="{" ".join(map(str, ids))}"'
        yield f"<span {attributes}{count}>{_escaped(text[start:end])}</span>"
        covered = end
    if covered < len(text):
        yield f'<span class="dropped">{_escaped(text[covered:])}</span>'


def _groups(spans: Spans) -> Iterator[tuple[int, int, list[int]]]:
    """Tokens, with those that share a character taken together."""
    first = last = 0
    ids: list[int] = []
    for token_id, start, end in zip(spans.ids, spans.starts, spans.ends, strict=True):
        if ids and start >= last:
            yield first, last, ids
            ids = []
        first, last = first if ids else int(start), int(end)
        ids.append(int(token_id))
    if ids:
        yield first, last, ids


def _escaped(text: str) -> str:
    return escape(text).replace("\r", "&#13;")  # A browser would turn a bare CR into LF.
