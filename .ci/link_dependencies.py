"""Give a new environment the dependencies that its genpapers declares, and no other package.

They are linked from the environment that runs this, so that torch is not downloaded again.
"""

import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

prefix = Path(sys.argv[1]).resolve()
packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
[installed] = metadata.distributions(name="genpapers", path=[str(packages)])

waiting, seen = [(installed, "")], set()
for distribution, extra in waiting:
    for need in map(Requirement, distribution.requires or []):
        if need.marker is None or need.marker.evaluate({"extra": extra}):
            new = {(need.name, each) for each in ("", *need.extras)} - seen
            waiting += [(metadata.distribution(name), each) for name, each in new]
            seen |= new

for distribution, _ in waiting[1:]:
    files = distribution.files or []
    top_level = {file.parts[0] for file in files} - {"..", "__pycache__"}
    # Jupyter keeps its kernel and templates under the prefix. A script would name the old Python.
    shared = [file for file in files if file.parts[0] == ".." and "share" in file.parts]
    for name in (*top_level, *shared):
        link = packages / name
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(Path(str(distribution.locate_file(name))).resolve())
