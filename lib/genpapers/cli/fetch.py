"""Downloading everything that an offline machine needs."""

import logging
from pathlib import Path

from genpapers.text import corpora, pretrained

log = logging.getLogger(__name__)


def fetch_corpora(folder: Path, names: list[str]) -> None:
    """Put these corpora, or all, into `folder`. Files that are already right are kept."""
    files = {corpus: corpora.checksums(corpus) for corpus in names or corpora.registry()}
    for corpus, own in files.items():
        for name in own:
            corpora.download(folder, corpus, name)
        log.info("%s is complete. Licence: %s", corpus, corpora.registry()[corpus]["licence"])


def fetch_models(folder: Path) -> None:
    """Put the published models into `folder/models`."""
    for name in pretrained.MODELS:
        pretrained.download(name, folder / "models" / name)
        log.info("%s is complete", name)
