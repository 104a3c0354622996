#!/usr/bin/env bash
# Installs BPE Studio into .venv, with the system packages that it needs, and runs it.
#
#   packaging/setup.sh                       opens the window
#   packaging/setup.sh ARGUMENT...           runs bpe-studio ARGUMENT...
#   packaging/setup.sh --test [ARGUMENT...]  runs the tests: pytest ARGUMENT...
#
# PYTHON names the interpreter for a new .venv.
set -euo pipefail

ROOT=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
VENV=$ROOT/.venv
source "$ROOT/packaging/debian.sh"

pip_install() { "$VENV/bin/python" -I -m pip install --disable-pip-version-check "$@" >&2 </dev/null; }

install_app() {
    say "Installing BPE Studio and its Python packages into $VENV"
    pip_install --editable "$ROOT"
}

install_tests() {
    say "Installing BPE Studio and what its tests need into $VENV"
    pip_install --editable "${ROOT}[test]"
    # Exports are tested in tokenizers 1.x too, which cannot share an environment with 0.23.
    pip_install --upgrade --no-deps --target "$VENV/tokenizers-1" 'tokenizers==1.*'
    # So are transformers 4.57 and the oldest Hub client that we support.
    pip_install --upgrade --no-deps --target "$VENV/transformers-4" \
        'transformers==4.57.*' 'tokenizers==0.22.*' 'huggingface-hub==0.34.*'
}

# Runs a step, unless it has succeeded in this folder with these very requirements.
once() {
    local stamp=$VENV/$1.done inputs
    inputs="$ROOT $(cat "$ROOT/pyproject.toml" "$ROOT/packaging/setup.sh" | cksum)"
    if [[ ! -f $stamp || $(<"$stamp") != "$inputs" ]]; then
        "$1"
        echo "$inputs" >"$stamp"
    fi
}

# pip leaves an editable package without bytecode, and compiling on import stalls the window.
compile_bytecode() { "$VENV/bin/python" -I -m compileall -qq "$ROOT/bpe_studio" || true; }

if "$VENV/bin/python" -I -c 'import pip' 2>/dev/null; then
    install_packages "${QT_LIBRARIES[@]}" "${FONTS[@]}"
else
    create_environment "$VENV" "${FONTS[@]}"
fi
if [[ ${1:-} == --test ]]; then
    once install_tests
    compile_bytecode
    cd "$ROOT"
    "$VENV/bin/python" -m bpe_studio.warmup # Or each of pytest's processes would compile it all.
    exec "$VENV/bin/python" -m pytest -n auto --maxprocesses 4 --dist loadfile "${@:2}"
fi
once install_app
compile_bytecode
exec "$VENV/bin/bpe-studio" "$@"
