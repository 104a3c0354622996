"""Gathers the licence texts of all that PyInstaller bundled, on Debian or Ubuntu.

    python packaging/collect_licences.py WORK_FOLDER TARGET

Run it with the Python that was frozen. It fails if any bundled file is left without a text.
"""

import ast
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

LICENCE_NAME = re.compile(r"(?i)licen[cs]e|copying|notice")
SYSTEM_TEXTS = Path("/usr/share/common-licenses")
# Qt's wheels hold no licence text, neither for Qt nor for the ICU that they include.
LGPL = [SYSTEM_TEXTS / "LGPL-3", SYSTEM_TEXTS / "GPL-3"]
LACKING = {"PySide6_Essentials": LGPL, "shiboken6": LGPL}
ICU_PACKAGE = "icu-devtools"

NOTICE = """\
BPE Studio's app bundles the software below. The licences are in licences/, each in a folder of
that name.

Qt, PySide6 and shiboken6 are used unchanged under the LGPL, version 3. They are separate shared
libraries under _internal/, which you may replace. Their sources, with the notices of the code that
Qt includes, are at https://download.qt.io/official_releases/. The text for ICU, which Qt's wheel
includes, is the one in the build system's own ICU package.

"""


class Part(NamedTuple):
    name: str
    texts: list[Path]
    files: list[Path]
    """The files that those licence texts cover."""


def bundled_files(work: Path) -> set[Path]:
    """PyInstaller lists what it bundled as (name, source, kind), at the end of these two files."""
    tables = (
        ast.literal_eval((work / f"{name}-00.toc").read_text()) for name in ("PYZ", "COLLECT")
    )
    sources = {Path(source) for table in tables for _, source, _ in table[-1] if source}
    # The relative ones are links. Those in the work folder are PyInstaller's own making.
    return {one for one in sources if one.is_absolute() and not one.is_relative_to(work.absolute())}


def python_packages(bundled: set[Path]) -> Iterator[Part]:
    for package in distributions(path=[sysconfig.get_path("purelib")]):
        files = [Path(str(file.locate())) for file in package.files or []]
        # Of PyInstaller, the app has the program that starts it.
        if package.name == "pyinstaller" or not bundled.isdisjoint(files):
            texts = [f for f in files if LICENCE_NAME.search(f.name) and ".py" not in f.suffix]
            name = f"{package.name}-{package.version}"
            yield Part(name, texts or LACKING.get(package.name, []), files)


def python_itself(bundled: set[Path]) -> Part:
    library = Path(sysconfig.get_path("stdlib"))
    files = [f for f in bundled if f.is_relative_to(library) or f.name.startswith("libpython")]
    return Part(f"Python-{sys.version.split()[0]}", [library / "LICENSE.txt"], files)


def system_packages(files: set[Path]) -> Iterator[Part]:
    for name in {ICU_PACKAGE, *map(system_package_of, files)}:
        yield Part(name, [Path("/usr/share/doc", name, "copyright")], [])


def system_package_of(file: Path) -> str:
    # /lib is a link to /usr/lib, and dpkg may know the file under either.
    pattern = "*" + str(file).removeprefix("/usr")
    found = subprocess.run(["dpkg", "--search", pattern], capture_output=True, text=True)
    if found.returncode:
        sys.exit(f"error: {file} is bundled, and is in no package: build with the system's Python")
    return found.stdout.split(":")[0]


def main() -> None:
    work, target = map(Path, sys.argv[1:])
    bundled = bundled_files(work)
    parts = [python_itself(bundled), *python_packages(bundled)]
    parts += system_packages(bundled.difference(*(part.files for part in parts)))
    parts = [part for part in parts if not part.name.startswith("bpe-studio-")]
    for name, texts, _ in parts:
        if not texts or not all(map(Path.is_file, texts)):
            sys.exit(f"error: {name} is bundled, and its licence text was not found")
        (target / name).mkdir(parents=True)
        for number, text in enumerate(texts, 1):  # One package may have several of one name.
            shutil.copyfile(text, target / name / f"{number}-{text.name}")
    names = sorted((part.name for part in parts), key=str.lower)
    (target / "README").write_text(NOTICE + "\n".join(names) + "\n")


if __name__ == "__main__":
    main()
