#!/usr/bin/env bash
# Builds the wheel, installs it in a new environment outside the checkout, and uses it there.
set -euo pipefail

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."
source packaging/debian.sh
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
PYTHON_IN_VENV=$WORK/venv/bin/python

create_environment "$WORK/venv" "${FONTS[@]}" "${SMOKE_TEST_TOOLS[@]}"
# setuptools would pack whatever an earlier build left there.
rm -rf build/lib
"$PYTHON_IN_VENV" -m pip wheel --disable-pip-version-check --no-deps --wheel-dir "$WORK" .
"$PYTHON_IN_VENV" -m pip install --disable-pip-version-check "$WORK"/*.whl

installed=$(echo "$WORK"/venv/lib/python*/site-packages/bpe_studio)
diff --recursive --brief --exclude=__pycache__ --exclude=resources bpe_studio "$installed"
diff --recursive --brief --exclude=__pycache__ resources "$installed/resources"
say "ok: the wheel holds every file of the package"

xvfb-run --auto-servernum "$PYTHON_IN_VENV" packaging/smoke_test.py \
    "$WORK/venv/bin/bpe-studio" "$installed/resources/sample.txt"
