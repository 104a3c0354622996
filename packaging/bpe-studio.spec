"""PyInstaller's recipe for the one-folder app. It freezes the installed `bpe_studio`."""

import re
import sys
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

# The only system libraries to bundle: their names change from one release of a system to the next.
PYTHON_LIBRARIES = ["libpython", "libbz2", "libcrypto", "libffi", "liblzma", "libmpdec", "libssl"]
UNUSED_MODULES = ["PIL", "pyarrow.tests", "readline", "sqlite3", "tkinter"]
# These also hold other projects' code without its licence texts.
UNUSED_MODULES += ["hf_xet", "pkg_resources", "setuptools"]
UNUSED_FILES = re.compile(
    r"""
    arrow\S*_flight | ^pyarrow/(includes?|src|tests)/  # Arrow's network service, headers, test data
    | /imageformats/(lib)?q(?!svg)                     # The window needs only SVG, and Qt's own PNG
    | direct_url\.json                                 # It names the folder that this was built in
    """,
    re.VERBOSE,
)


def icon_file():
    """The icon as a PNG, which PyInstaller converts for macOS and Windows."""
    from PySide6.QtCore import QSize
    from PySide6.QtGui import QImageReader

    reader = QImageReader(str(files("bpe_studio.resources") / "icon.svg"))
    reader.setScaledSize(QSize(1024, 1024))
    path = str(Path(workpath, "icon.png"))
    if not reader.read().save(path):
        sys.exit(f"could not render the icon: {reader.errorString()}")
    return path


analysis = Analysis(
    [str(Path(SPECPATH, "frozen_main.py"))],
    # Numba and parts of the package are imported by name, on first use.
    hiddenimports=["numba", *collect_submodules("bpe_studio")],
    datas=[*collect_data_files("bpe_studio"), *copy_metadata("bpe-studio"), *copy_metadata("numba")],
    excludes=UNUSED_MODULES,
    # The folder of compiled kernels is named after their source.
    module_collection_mode={"bpe_studio.kernels": "py"},
)
analysis.binaries, analysis.datas = (
    [entry for entry in entries if not UNUSED_FILES.search(Path(entry[0]).as_posix())]
    for entries in (analysis.binaries, analysis.datas)
)
if sys.platform == "linux":
    # Graphics drivers, fonts and themes work only with the system's own libraries.
    analysis.exclude_system_libraries([f"{name}*" for name in PYTHON_LIBRARIES])

modules, icon = PYZ(analysis.pure), icon_file()


def program(name, *, console):
    return EXE(
        modules,
        analysis.scripts,
        name=name,
        console=console,
        icon=None if sys.platform == "linux" else icon,
        exclude_binaries=True,
    )


programs = [program("bpe-studio", console=True)]
if sys.platform != "linux":
    programs.insert(0, program("BPE Studio", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="bpe-studio")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="BPE Studio.app",
        icon=icon,
        version=version("bpe-studio"),
        info_plist={"CFBundleExecutable": "BPE Studio", "LSBackgroundOnly": False},
    )
