"""Downloading everything that an offline machine needs."""

import logging
from pathlib import Path

from genpapers.backend import hub
from genpapers.datasets import corpora
from genpapers.errors import UserError
from genpapers.text import pretrained

log = logging.getLogger(__name__)


def fetch_corpora(folder: Path, names: list[str]) -> None:
    """Put these corpora, or all, into `folder`. Files that are already right are kept."""
    files = {corpus: corpora.checksums(corpus) for corpus in names or corpora.registry()}
    for corpus, checksums in files.items():
        for name in checksums:
            corpora.download(folder, corpus, name)
        log.info("%s is complete. Licence: %s", corpus, corpora.registry()[corpus]["licence"])


def fetch_models(folder: Path, names: list[str]) -> None:
    """Put these models, or those that `quick` and `full` use, into `folder/models`."""
    if unknown := [name for name in names if name not in pretrained.MODELS]:
        raise UserError(
            f"Unknown model {unknown[0]!r}. Choose from: {', '.join(pretrained.MODELS)}."
        )
    for name in names or [name for name in pretrained.MODELS if name != pretrained.GPT2_LARGE]:
        hub.download(name, folder / "models" / name)
        log.info("%s is complete", name)
