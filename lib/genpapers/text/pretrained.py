"""Where a pretrained model's files are, and its tokenizer."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from genpapers.errors import UserError
from genpapers.text.corpora import OFFLINE_FOLDER

DISTILGPT2, GPT2 = "distilbert/distilgpt2", "openai-community/gpt2"
DISTILBERT, BERT = "distilbert/distilbert-base-uncased", "google-bert/bert-base-uncased"
GPT2S = (DISTILGPT2, GPT2)
MODELS = (*GPT2S, DISTILBERT, BERT)
FILES = ("config.json", "model.safetensors", "tokenizer.json")


def locate(name: str) -> Path:
    """Return the folder of one of `MODELS`, downloading it on first use; or check a user's folder.

    If GENPAPERS_CORPORA names a folder, a copy under its `models` comes first.
    """
    if name not in MODELS:
        folder = Path(name)
        if missing := [file for file in FILES if not (folder / file).is_file()]:
            raise UserError(
                f"{folder} has no {missing[0]}. Name {DISTILGPT2} or {GPT2}, or a folder with "
                f"{', '.join(FILES)}, as transformers' save_pretrained writes them."
            )
        return folder
    if offline := os.environ.get(OFFLINE_FOLDER):
        folder = Path(offline).expanduser() / "models" / name
        if all((folder / file).is_file() for file in FILES):
            return folder
    return download(name)


def download(name: str, folder: Path | None = None) -> Path:
    """Fetch a model from huggingface.co, into `folder` or the hub's own cache."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        paths = [hf_hub_download(name, file, local_dir=folder) for file in FILES]
    except (OSError, EntryNotFoundError) as error:
        raise UserError(
            f"{name} could not be downloaded from huggingface.co ({type(error).__name__}). Try "
            f"again, or run `genpapers fetch DIR` on a machine that reaches it, copy DIR here "
            f"and set {OFFLINE_FOLDER}=DIR."
        ) from error
    return Path(paths[0]).parent


class Tokenizer:
    """A published tokenizer. A special token's name in a text, such as <|endoftext|>, is text."""

    def __init__(self, source: Path | bytes) -> None:
        """Read a model's folder, or the `serialised` form of another tokenizer."""
        import tokenizers  # not at the top: a machine that loads no such model need not have it

        file = source / "tokenizer.json" if isinstance(source, Path) else source
        try:
            self.serialised = file.read_bytes() if isinstance(file, Path) else file
            self._tokenizer = tokenizers.Tokenizer.from_str(self.serialised.decode("utf-8-sig"))
        except Exception as error:  # the library raises nothing narrower
            name = file if isinstance(file, Path) else "The model's tokenizer"
            raise UserError(f"{name} cannot be read: {error}") from error
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.no_padding()  # a saved tokenizer keeps these from its last use
        self._tokenizer.no_truncation()

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Tokenizer, (self.serialised,)  # the library's own copy forgets the settings above

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    @property
    def names(self) -> list[str]:
        """Return every token, in the order of the ids."""
        ids = self._tokenizer.get_vocab()
        return sorted(ids, key=ids.__getitem__)

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        """Return the token ids of each text."""
        return [e.ids for e in self._tokenizer.encode_batch(list(texts), add_special_tokens=False)]

    def decode(self, texts: Iterable[Sequence[int]]) -> list[str]:
        """Return the text of each sequence of ids."""
        return self._tokenizer.decode_batch([list(ids) for ids in texts])
