"""Files that describe the model beside them, and so must go when that model is replaced.

A project file of the same name may be the user's own work. So ours begins with a comment that has
the checksum of the rest, and one that lacks it, or has been edited since, is left alone.
"""

import re
import zlib
from pathlib import Path

from bpe_studio.formats.documents import read_start
from bpe_studio.formats.names import ID_MAP, PROJECT
from bpe_studio.formats.storage import Folder

_STAMP = "# Unless it is edited, this file is removed when the model beside it is replaced."
_ID_MAP_START = re.compile(rb"\[\r?\n\[[0-9, ]*\],\r?\n")


def attachments(folder: Folder) -> set[str]:
    found = {ID_MAP} if _ID_MAP_START.match(read_start(folder.find(ID_MAP))) else set()
    return found | ({PROJECT} if is_attached_project(folder.path / PROJECT) else set())


def is_attached_project(path: Path) -> bool:
    if not read_start(path).startswith(_STAMP.encode()):
        return False
    text = path.read_text("utf-8", "replace")
    return text == stamped(unstamped(text))


def stamped(project: str) -> str:
    return f"{_STAMP} {zlib.crc32(project.encode()):08x}\n{project}"


def unstamped(project: str) -> str:
    return project.partition("\n")[2] if project.startswith(_STAMP) else project
