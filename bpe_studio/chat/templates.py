"""Chat templates: checking one, and rendering a conversation through it.

Jinja's sandbox keeps a template from Python, but not from looping for ever or filling the memory.
So templates run in a child process, `sandbox.py`, which is ended if it does either.
"""

import json
import re
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psutil

from bpe_studio.chat.settings import CHATML
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB
from bpe_studio.machine import child_command

CHATML_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
SAMPLE_CHAT = (
    {"role": "system", "content": "You are a helpful assistant."},
    {"role": "user", "content": "What is a token?"},
    {"role": "assistant", "content": "A piece of text with a number."},
    {"role": "user", "content": "Thank you!"},
)
SECONDS = 2.0
MEMORY_BYTES = 256 * MIB
_POLL_SECONDS = 0.01
_FILE_NAME = re.compile(r".+\.\w+")

Messages = Sequence[Mapping[str, Any]]


def checked_template(template: str) -> str:
    """The setting as Jinja text. Failing on the sample is no fault: it may expect other roles."""
    if template == CHATML:
        return CHATML_TEMPLATE
    if "{{" not in template and "{%" not in template:
        advice = ": give a file's text, not its name" if _FILE_NAME.fullmatch(template) else ""
        raise BpeError(
            f"chat_template must be Jinja text or {CHATML}, not {template!r:.60}{advice}"
        )
    tokens = {role: f"<{role}>" for role in ("bos", "eos", "pad", "unk")}
    _render_each(template, tokens, [(SAMPLE_CHAT, True), (SAMPLE_CHAT[1:3], False)])
    return template


def render_chat(
    template: str,
    roles: Mapping[str, str],
    messages: Messages = SAMPLE_CHAT,
    *,
    add_generation_prompt: bool = True,
) -> str:
    """What `apply_chat_template` gives as text. `roles` maps "bos" and the others to names."""
    template = checked_template(template)
    [outcome] = _render_each(template, roles, [(messages, add_generation_prompt)])
    if "error" in outcome:
        raise BpeError(f"the chat template fails on this conversation: {outcome['error']}")
    return outcome["text"]


def _render_each(
    template: str, roles: Mapping[str, str], chats: Sequence[tuple[Messages, bool]]
) -> list[dict[str, str]]:
    if template.encode(errors="ignore").decode() != template:
        raise BpeError("the chat template is not valid text")
    shared = {f"{role}_token": name for role, name in roles.items()}
    contexts = [
        shared | {"messages": messages, "add_generation_prompt": prompt}
        for messages, prompt in chats
    ]
    answer = json.loads(_ask_child(json.dumps([template, contexts, SECONDS])))
    if isinstance(answer, str):
        raise BpeError(f"the chat template {answer}")
    return list(answer)


@lru_cache(maxsize=16)
def _ask_child(request: str) -> bytes:
    command, pipe = child_command("bpe_studio.chat.sandbox"), subprocess.PIPE
    no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, creationflags=no_window)
    with child, ThreadPoolExecutor(1) as reader:
        try:
            outputs = reader.submit(child.communicate, request.encode())
            while _memory_of(child.pid) < MEMORY_BYTES:
                with suppress(TimeoutError):
                    return _answer(*outputs.result(_POLL_SECONDS))
        finally:
            child.kill()
    raise BpeError(f"the chat template takes over {MEMORY_BYTES // MIB} MiB of memory")


def _answer(output: bytes, complaint: bytes) -> bytes:
    if output:
        return output
    if b"Timeout" in complaint:
        raise BpeError(f"the chat template does not end: it was stopped after {SECONDS:g} seconds")
    last_line = complaint.decode(errors="replace").strip().rpartition("\n")[2]
    raise BpeError(f"the chat template could not be run: {last_line:.200}")


def _memory_of(pid: int) -> int:
    """With its children, since on Windows a virtual environment's Python starts the real one."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (process, *process.children()))
    return 0
