"""The child process that renders a chat template as transformers does.

It reads `[template, contexts, seconds]` as JSON. It answers with the text or the error for each
context, or with one string that says why the template cannot be used at all.
"""

import faulthandler
import json
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, TemplateSyntaxError, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

_MOST_CHARACTERS = 1_000_000


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training, and changes none of it."""

    tags = {"generation"}  # noqa: RUF012 (Jinja declares it so)

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_unchanged"), [], [], body).set_lineno(line)

    def _unchanged(self, caller: Callable[[], str]) -> str:
        return caller()


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: object, ensure_ascii: bool = False, indent: Any = None, **more: Any) -> str:
    """Unlike Jinja's own filter, this does not escape HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **more)


def _compiled(source: str) -> Template:
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
    )
    environment.filters["tojson"] = _to_json
    environment.globals.update(
        raise_exception=_raise_exception,
        strftime_now=lambda format: datetime.now().strftime(format),
        tools=None,
        documents=None,
    )
    return environment.from_string(source)


def _outcome(template: Template, context: dict[str, Any]) -> dict[str, str]:
    try:
        text = template.render(context)
    except (SecurityError, RecursionError, OverflowError, MemoryError):
        raise
    except Exception as error:
        return {"error": _one_line(error)}
    if len(text) > _MOST_CHARACTERS + len(json.dumps(context)):
        raise MemoryError
    return {"text": text}


def _answer(source: str, contexts: list[dict[str, Any]]) -> list[dict[str, str]] | str:
    try:
        template = _compiled(source)
        return [_outcome(template, context) for context in contexts]
    except TemplateSyntaxError as error:
        return f"does not parse, at line {error.lineno}: {_one_line(error.message)}"
    except (SyntaxError, ValueError) as error:  # Python's own, from the code that Jinja makes.
        return f"does not parse: {_one_line(error)}"
    except SecurityError as error:
        return f"does what the sandbox forbids: {_one_line(error)}"
    except (RecursionError, OverflowError) as error:
        return f"does not end: {_one_line(error)}"
    except MemoryError:
        return "takes too much memory"


def _one_line(error: object) -> str:
    return " ".join(str(error).split())[:200]


def main() -> None:
    source, contexts, seconds = json.load(sys.stdin)
    # This timer needs no lock of Python's, so it also ends one long operation, and an orphan.
    faulthandler.dump_traceback_later(seconds, exit=True)
    answer = json.dumps(_answer(source, contexts))
    faulthandler.cancel_dump_traceback_later()
    print(answer)


if __name__ == "__main__":
    main()
