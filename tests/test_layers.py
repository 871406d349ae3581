"""Imports go down three layers: the commands, the papers, the shared packages."""

from genpapers.cli.papers import PAPERS
from genpapers.runs import fingerprint


def test_imports_only_go_down():
    layers = {"__main__": 0, "cli": 1} | {paper.name: 2 for paper in PAPERS}
    for module in fingerprint._files():
        for used in fingerprint.imports(module):
            own, other = module.split(".")[1], used.split(".")[1]
            shared = own not in layers and other not in layers
            assert own == other or shared or layers.get(own, 3) < layers.get(other, 3), (
                module,
                used,
            )
