#!/usr/bin/env bash
# Sets up the environment and the peers, then times them beside us. Use an idle machine.
#   ./run_benchmarks.sh [NAME...] [--out DIR] [--keep DIR]
set -euo pipefail
source "$(dirname "$0")/scripts/environment.sh"
set_up_environment nltk
python -m pip install --quiet -c "$root/constraints.txt" ctranslate2 >&2
PYTHONPATH="$root${PYTHONPATH:+:$PYTHONPATH}" exec python -m benchmarks "$@"
