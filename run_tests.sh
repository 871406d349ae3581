#!/usr/bin/env bash
# Sets up the environment, then runs lint, types and tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/scripts/environment.sh"
set_up_environment ruff mypy pytest hypothesis nltk rapidfuzz rouge_score scipy playwright
cd "$root"

python -m ruff check .
python -m ruff format --check .
python -m mypy
python -m pytest "$@"
