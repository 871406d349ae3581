#!/usr/bin/env bash
# Sets up the environment, then runs the notebooks.
#   ./run_all.sh [PROFILE] [NOTEBOOK...] [--all] [--out DIR] [-p NAME VALUE]
#   ./run_all.sh lab
set -euo pipefail
source "$(dirname "$0")/scripts/environment.sh"
set_up_environment

case "${1:-}" in
  lab) shift; prefer_our_kernel; exec python -m jupyterlab "$root/notebooks" "$@" ;;
  demo | reference | quick | full | paper) exec python -m genpapers run --profile "$@" ;;
  *) exec python -m genpapers run "$@" ;;
esac
