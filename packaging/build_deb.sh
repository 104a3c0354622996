#!/usr/bin/env bash
# Builds the one-folder app, dist/bpe-studio/, and from it dist/bpe-studio_VERSION_ARCH.deb.
# PYTHON names the interpreter to freeze.
set -euo pipefail
umask 022

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."
source packaging/debian.sh
VENV=$PWD/build/venv
TREE=build/deb

# An environment of its own, so that nothing but the app's dependencies can be frozen in.
rm -rf build/lib "$VENV" "$TREE"
create_environment "$VENV" binutils icu-devtools
"$VENV/bin/python" -m pip install --disable-pip-version-check '.[freeze]'
"$VENV/bin/pyinstaller" --noconfirm --clean packaging/bpe-studio.spec
"$VENV/bin/python" packaging/collect_licences.py build/bpe-studio dist/bpe-studio/licences

mkdir -p "$TREE"/{DEBIAN,opt,usr/bin,usr/share/doc/bpe-studio}
ln -s /opt/bpe-studio/licences "$TREE/usr/share/doc/bpe-studio/"
cp dist/bpe-studio/licences/README "$TREE/usr/share/doc/bpe-studio/copyright"
cp -a dist/bpe-studio "$TREE/opt/"
ln -s /opt/bpe-studio/bpe-studio "$TREE/usr/bin/"
install -D -m 644 -t "$TREE/usr/share/applications" packaging/bpe-studio.desktop
install -D -m 644 resources/icon.svg "$TREE/usr/share/icons/hicolor/scalable/apps/bpe-studio.svg"

with_commas() { printf '%s, ' "$@" | sed 's/, $//'; }

cat >"$TREE/DEBIAN/control" <<CONTROL
Package: bpe-studio
Version: $(dist/bpe-studio/bpe-studio --version | cut -d ' ' -f 2)
Architecture: $(dpkg --print-architecture)
Maintainer: The BPE Studio project
Section: devel
Priority: optional
Installed-Size: $(du -sk "$TREE" | cut -f 1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)), $(with_commas "${QT_LIBRARIES[@]}")
Recommends: $(with_commas "${FONTS[@]}")
Description: Train, inspect and export BPE tokenizers
 A window and a command line that learn a tokenizer from a corpus, show how it
 splits text, and export it for Hugging Face, tiktoken, SentencePiece and
 llama.cpp.
CONTROL
dpkg-deb --root-owner-group -Zzstd -z9 --build "$TREE" dist
