"""Gathers the licence texts of all that PyInstaller bundled, on Debian or Ubuntu.

    python packaging/collect_licences.py WORK_FOLDER TARGET

Run it with the Python that was frozen. It fails if anything bundled has no text.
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


def bundled_files(work: Path) -> set[Path]:
    """PyInstaller lists each bundled file as (name, source, kind), last in these two tables."""
    tables = (
        ast.literal_eval((work / f"{name}-00.toc").read_text()) for name in ("PYZ", "COLLECT")
    )
    return {Path(source) for table in tables for _, source, _ in table[-1] if source}


def python_packages(bundled: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    for package in distributions(path=[sysconfig.get_path("purelib")]):
        files = [Path(str(file.locate())) for file in package.files or []]
        # Of PyInstaller, the app has the program that starts it.
        is_bundled = package.name == "pyinstaller" or not bundled.isdisjoint(files)
        if is_bundled and package.name != "bpe-studio":
            texts = [f for f in files if LICENCE_NAME.search(f.name) and ".py" not in f.suffix]
            yield f"{package.name}-{package.version}", texts or LACKING.get(package.name, [])


def system_packages(bundled: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    names = {ICU_PACKAGE}
    for file in bundled:
        if re.match(r"(/usr)?/lib/[^/]*-linux-", str(file)):
            # dpkg may know it under /lib or /usr/lib.
            pattern = f"*/{file.parent.name}/{file.name}"
            names.add(subprocess.check_output(["dpkg", "-S", pattern], text=True).split(":")[0])
    return ((name, [Path("/usr/share/doc", name, "copyright")]) for name in names)


def main() -> None:
    work, target = map(Path, sys.argv[1:])
    bundled = bundled_files(work)
    python = f"Python-{sys.version.split()[0]}", [Path(sysconfig.get_path("stdlib"), "LICENSE.txt")]
    parts = dict([python, *python_packages(bundled), *system_packages(bundled)])
    for part, texts in parts.items():
        if not texts or not all(map(Path.is_file, texts)):
            sys.exit(f"error: {part} is bundled, and its licence text was not found")
        (target / part).mkdir(parents=True)
        for number, text in enumerate(texts, 1):  # One package may have several of one name.
            shutil.copyfile(text, target / part / f"{number}-{text.name}")
    (target / "README").write_text(NOTICE + "\n".join(sorted(parts, key=str.lower)) + "\n")


if __name__ == "__main__":
    main()
