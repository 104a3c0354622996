"""Makes the texts of the quality benchmark from Debian's packages, after `apt-get update`.

    python -m tests.benchmarks.languages FOLDER

`train/` has LibreOffice's help in twelve languages, without untranslated lines. Its interface's
longer messages say the same in each: half go to `parallel/`, and half to `held-out/`.
`english.txt` has the paragraphs of running text in Linux's documentation, unwrapped.
"""

import gettext
import gzip
import html
import re
import subprocess
import sys
import tempfile
from pathlib import Path

LANGUAGES = ["de", "el", "es", "fr", "hi", "ja", "ko", "pl", "ru", "tr", "zh-CN"]
PACKAGES = [
    "linux-doc-6.1",
    "libreoffice-help-en-us",
    *(f"libreoffice-{kind}-{name.lower()}" for name in LANGUAGES for kind in ("help", "l10n")),
]


def help_lines(root, language):
    for path in sorted((root / "share/libreoffice/help" / language).rglob("*.html")):
        page = path.read_text("utf-8")
        body = page[page.find('id="DisplayArea"') : page.find('id="DonationFrame"')]
        text = html.unescape(re.sub(r"<[^>]*>?", "", body.partition(">")[2]))
        yield from filter(None, map(str.strip, text.splitlines()))


def messages(root, language):
    """Each translated message, by its English text."""
    folder, found = root / "lib/libreoffice/program/resource" / language.replace("-", "_"), {}
    for path in sorted(folder.rglob("*.mo")):
        with path.open("rb") as file:
            for key, text in gettext.GNUTranslations(file)._catalog.items():
                if isinstance(key, str) and key and text != (english := key.rpartition("\4")[2]):
                    found[english] = text
    return found


def paragraphs(root):
    for path in sorted(root.glob("share/doc/linux-doc-6.1/Documentation/**/*.rst.gz")):
        for paragraph in re.split(r"\n\s*\n", gzip.decompress(path.read_bytes()).decode()):
            text = " ".join(paragraph.split())
            is_prose = sum(map(str.isalpha, text)) + text.count(" ") > 0.93 * len(text)
            if len(text) > 100 and text.isascii() and is_prose:
                yield text


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def make(root, out):
    write(out / "english.txt", dict.fromkeys(paragraphs(root)))
    english = list(help_lines(root, "en-US"))
    write(out / "train/en.txt", english)
    untranslated = set(english)
    for name in LANGUAGES:
        lines = (line for line in help_lines(root, name) if line not in untranslated)
        write(out / f"train/{name}.txt", lines)
    catalogs = {name: messages(root, name) for name in LANGUAGES}
    keys = sorted(key for key in set.intersection(*map(set, catalogs.values())) if len(key) >= 40)
    catalogs["en"] = {key: key for key in keys}
    for name, catalog in catalogs.items():
        lines = [" ".join(re.sub("[~_]", "", catalog[key]).split()) for key in keys]
        write(out / f"parallel/{name}.txt", lines[::2])
        write(out / f"held-out/{name}.txt", lines[1::2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "-qq", "download", *PACKAGES], cwd=scratch, check=True)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, scratch], check=True)
        make(Path(scratch, "usr"), Path(sys.argv[1]))
