"""Downloading everything that an offline machine needs."""

import logging
from pathlib import Path

from genpapers.errors import UserError
from genpapers.text import corpora

MODELS = ("distilbert/distilgpt2", "openai-community/gpt2")
MODEL_FILES = ["config.json", "model.safetensors", "tokenizer.json"]

log = logging.getLogger(__name__)


def fetch_corpora(folder: Path, names: list[str]) -> None:
    """Put these corpora, or all, into `folder`. Files that are already right are kept."""
    files = {corpus: corpora.checksums(corpus) for corpus in names or corpora.registry()}
    for corpus, own in files.items():
        for name in own:
            corpora.download(folder, corpus, name)
        log.info("%s is complete. Licence: %s", corpus, corpora.registry()[corpus]["licence"])


def fetch_models(folder: Path) -> None:
    """Put GPT-2's published weights into `folder/models`."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    for model in MODELS:
        try:
            for name in MODEL_FILES:
                hf_hub_download(model, name, local_dir=folder / "models" / model)
        except (OSError, EntryNotFoundError) as error:
            raise UserError(
                f"{model} could not be downloaded from huggingface.co ({type(error).__name__}). "
                "Run the command again; finished files are kept."
            ) from error
        log.info("%s is complete", model)
