"""Putting new values into a project file's TOML, while its comments and layout stay."""

import json
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import tomlkit
from tomlkit.container import Container


def updated_toml(
    earlier: str, settings: Mapping[str, Any], sources: Sequence[Mapping[str, Any]]
) -> str:
    """A source's table is known by its path. Earlier text that does not parse is replaced."""
    try:
        document = tomlkit.parse(earlier)
    except tomlkit.exceptions.TOMLKitError:
        document = tomlkit.document()
    listed = document.get("sources")
    tables = [*listed] if isinstance(listed, tomlkit.items.AoT) else []
    document.pop("sources", None)
    # The library counts the comments above a table as the end of what comes before it.
    *headings, ending = map(_take_closing_lines, [document, *(table.value for table in tables)])
    unused = list(zip(tables, headings, strict=True))
    _update(document, settings)
    parts = [document.as_string()]
    for source in sources:
        same = (n for n, (table, _) in enumerate(unused) if table.get("path") == source.get("path"))
        number = next(same, None)
        table, heading = (tomlkit.table(), "\n") if number is None else unused.pop(number)
        _update(table, source)
        comment = table.trivia.comment_ws + table.trivia.comment
        parts.append(f"{heading}[[sources]]{comment}\n{table.as_string()}")
    return "".join(part.removesuffix("\n") + "\n" for part in parts) + ending


def _take_closing_lines(container: Container) -> str:
    """Removes the blank lines and comments after the last key, and returns them."""
    lines = ""
    while container.body and container.body[-1][0] is None:
        lines = container.body.pop()[1].as_string() + lines
    return lines


def _update(table: MutableMapping[str, Any], values: Mapping[str, Any]) -> None:
    for key in table.keys() - values.keys():
        del table[key]
    for key, value in values.items():
        if key not in table or table[key] != value:
            table[key] = _written(value)


def _written(value: Any) -> Any:
    """Patterns and templates are easier to edit without TOML's escapes."""
    if isinstance(value, Mapping):
        inline = tomlkit.inline_table()
        inline.update({name: int(token_id) for name, token_id in value.items()})
        return inline
    if not isinstance(value, str):
        return value
    if ("\\" in value or "\n" in value) and value.replace("\n", "").isprintable():
        quote = "'" * (3 if "\n" in value or "'" in value else 1)
        if "'''" not in value:
            # TOML drops a newline that comes right after the opening quotes.
            start = "\n" if "\n" in value else ""
            return tomlkit.value(f"{quote}{start}{value}{quote}")
    # JSON's escapes are valid in every version of TOML, as the library's `\e` is not.
    return tomlkit.value(json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f"))
