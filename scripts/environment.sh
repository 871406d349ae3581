# Sourced by run_all.sh and run_tests.sh. Afterwards `python` has this checkout's package and the
# pinned tools. An active environment that already has them is used as it is.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

has_this_checkout() {
  python - "$root" "$@" 2>/dev/null <<'PYTHON'
import importlib.util, pathlib, sys
root, *modules = sys.argv[1:]
specs = [importlib.util.find_spec(name) for name in ("genpapers", "papermill", *modules)]
sys.exit(not all(specs) or not pathlib.Path(specs[0].origin).resolve().is_relative_to(pathlib.Path(root).resolve()))
PYTHON
}

# Arguments: further modules that an active environment must have.
set_up_environment() {
  local venv="$root/.venv" python="${PYTHON:-python3}" wanted
  if [ "${VIRTUAL_ENV:-}" != "$venv" ] && has_this_checkout "$@"; then return; fi

  wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
  if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
      echo "genpapers needs Python 3.11 or later. Name one with PYTHON=/path/to/python." >&2
      exit 1
    fi
    echo "Setting up $venv; this takes a few minutes, once." >&2
    "$python" -m venv "$venv"
    # Torch goes first, so that nothing else pulls in another build of it.
    "$venv/bin/python" -m pip install --quiet "$(grep '^torch==' "$root/constraints.txt")" >&2
    (cd "$root" && "$venv/bin/python" -m pip install --quiet -c constraints.txt -e '.[dev]' >&2)
    echo "$wanted" > "$venv/installed"
  fi
  export VIRTUAL_ENV="$venv" PATH="$venv/bin:$PATH"
}
