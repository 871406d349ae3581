"""Imports go down in layers: the commands, `course` and `own`, the papers, the shared packages."""

from genpapers.cli.papers import PAPERS
from genpapers.runs import fingerprint


def test_imports_only_go_down():
    layers = {"__main__": 0, "cli": 1, "course": 2, "own": 2} | {paper.name: 3 for paper in PAPERS}
    for module in fingerprint._files():
        for used in fingerprint.imports(module):
            own, other = module.split(".")[1], used.split(".")[1]
            shared = own not in layers and other not in layers
            assert own == other or shared or layers.get(own, 4) < layers.get(other, 4), (
                module,
                used,
            )
