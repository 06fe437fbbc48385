#!/usr/bin/env bash
# Lints, builds and tests this package. Needs micromamba, unless `PYTORCH_ENV` names a Python environment that has PyTorch.
set -euo pipefail
cd "$(dirname "$0")"

ENV="${PYTORCH_ENV:-$HOME/.cache/tile-algebra-pytorch}"
export PYO3_PYTHON="$ENV/bin/python" CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$PWD/../../target/pytorch}"

# PyPI's PyTorch would bring gigabytes of CUDA.
[ -x "$PYO3_PYTHON" ] || micromamba create -y -p "$ENV" -c conda-forge python=3.12 pytorch-cpu numpy pip

cargo fmt --check
cargo clippy -- -D warnings
"$PYO3_PYTHON" -m pip install --quiet --root-user-action=ignore --config-settings build-args="--profile dev" '.[test]'
"$PYO3_PYTHON" -m pytest --quiet "$@"
