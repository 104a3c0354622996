"""The coloured text as a page that stands alone."""

from collections.abc import Iterator
from html import escape
from itertools import cycle
from pathlib import Path

from bpe_studio.batch import utf8
from bpe_studio.display import token_groups
from bpe_studio.gui.inspector.spans import Spans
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
    colours = cycle(range(len(LIGHT.tokens)))
    for stretch, ids in token_groups(text, spans.ids, spans.starts, spans.ends):
        attributes = 'class="dropped"'
        if ids:
            attributes = f'class="t{next(colours)}" title="{" ".join(map(str, ids))}"'
        count = f' data-tokens="{len(ids)}"' if len(ids) > 1 else ""
        yield f"<span {attributes}{count}>{_escaped(stretch)}</span>"


def _escaped(text: str) -> str:
    return escape(text).replace("\r", "&#13;")  # A browser would turn a bare CR into LF.
