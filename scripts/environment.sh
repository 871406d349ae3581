# Sourced by run_all.sh and run_tests.sh. Afterwards `python` has this checkout's package and the
# pinned tools. An active environment that already has them is used as it is.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
venv="$root/.venv"

has_this_checkout() {
  python - "$root" "$@" 2>/dev/null <<'PYTHON'
import importlib.util, pathlib, sys
root, *modules = sys.argv[1:]
specs = [importlib.util.find_spec(name) for name in ("genpapers", "papermill", *modules)]
sys.exit(not all(specs) or not pathlib.Path(specs[0].origin).resolve().is_relative_to(pathlib.Path(root).resolve()))
PYTHON
}

# Prints which installation a Python, or the environment that it runs in, comes from.
# Fails if that Python does not start, or is too old.
identity() {
  "$1" -c 'import sys; assert sys.version_info >= (3, 11); print(sys.version, sys.base_prefix)' 2>/dev/null
}

# Prints the folder of .venv's programs, which Windows calls Scripts.
programs() {
  if [ -d "$venv/Scripts" ]; then echo "$venv/Scripts"; else echo "$venv/bin"; fi
}

# Prints $PYTHON; else .venv's own Python, if it works; else the system's.
choose_python() {
  local candidates=("$(programs)/python" python3 python) candidate
  if [ -n "${PYTHON:-}" ]; then candidates=("$PYTHON"); fi
  for candidate in "${candidates[@]}"; do
    if identity "$candidate" > /dev/null; then echo "$candidate"; return; fi
  done
  echo "genpapers needs Python 3.11 or later. Name one with PYTHON=/path/to/python." >&2
  return 1
}

set_up_venv() {
  local python wanted is_new=false
  python="$(choose_python)" || exit 1
  if [ "$(identity "$python")" != "$(identity "$(programs)/python")" ]; then
    # Without --clear, the links to the old Python would stay.
    "$python" -m venv --clear "$venv" || { rm -rf "$venv"; exit 1; }
    is_new=true
  fi

  wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
  if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
    echo "Setting up $venv; this takes a few minutes, once." >&2
    python="$(programs)/python"
    "$python" -m pip --version > /dev/null 2>&1 || "$python" -m ensurepip >&2
    # Torch goes first, so that nothing else pulls in another build of it.
    if ! "$python" -m pip install --quiet "$(grep '^torch==' "$root/constraints.txt")" >&2; then
      echo "pip could not install torch for $("$python" --version). docs/running.md lists the" \
        "machines and Pythons that it is built for. Name another with PYTHON=/path/to/python." >&2
      if "$is_new"; then rm -rf "$venv"; fi
      exit 1
    fi
    (cd "$root" && "$python" -m pip install --quiet -c constraints.txt -e '.[dev]' >&2)
    echo "$wanted" > "$venv/installed"
  fi
  PATH="$(programs):$PATH"
  export VIRTUAL_ENV="$venv" PATH
}

# Arguments: further modules that an active environment must have.
set_up_environment() {
  if [ "${VIRTUAL_ENV:-}" != "$venv" ] && has_this_checkout "$@"; then
    if [ -z "${PYTHON:-}" ] || [ "$(identity "$PYTHON")" = "$(identity python)" ]; then return; fi
  fi
  set_up_venv
}

# Puts this environment's `python3` kernel before any other of that name.
prefer_our_kernel() {
  JUPYTER_PATH="$(python - <<'PYTHON'
import os, sys
folders = [os.path.join(sys.prefix, "share", "jupyter"), os.environ.get("JUPYTER_PATH")]
print(os.pathsep.join(filter(None, folders)), end="")
PYTHON
)"
  export JUPYTER_PATH
}
