"""Where a pretrained model's files are, and its tokenizer."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from genpapers.backend import hub
from genpapers.backend.hub import files, read_settings, read_tokenizer, weight_files
from genpapers.errors import UserError
from genpapers.files import sha256_once

DISTILGPT2, GPT2 = "distilbert/distilgpt2", "openai-community/gpt2"
GPT2_LARGE = "openai-community/gpt2-large"
DISTILBERT, BERT = "distilbert/distilbert-base-uncased", "google-bert/bert-base-uncased"
GPT2S = (DISTILGPT2, GPT2, GPT2_LARGE)
MODELS = (*GPT2S, DISTILBERT, BERT)

_VOCABULARIES = ("tokenizer.json", "vocab.json", "vocab.txt", "*.model")
_TOKENIZER_SETTINGS = ("special_tokens_map.json", "tokenizer_config.json")  # the later one wins
_USUAL_END_TOKENS = ("<|endoftext|>", "</s>", "<eos>", "[EOS]", "[SEP]")


def locate(name: str) -> Path:
    """Return the folder of one of `MODELS`, downloading it on first use; or check a user's one."""
    if name in MODELS:
        return hub.locate(name)
    folder = Path(name)
    parts = {
        "config.json": files(folder, "config.json"),
        "model.safetensors": weight_files(folder),
        "tokenizer.json": files(folder, *_VOCABULARIES),
    }
    if missing := [part for part, paths in parts.items() if not paths]:
        raise UserError(
            f"{folder} has no {missing[0]}. Name one of {', '.join(GPT2S)}, or a folder into "
            "which transformers' save_pretrained has written a model and its tokenizer."
        )
    return folder


def checksum(name: str) -> str:
    """Return one SHA-256 for a model's files. Those of one of `MODELS` need not be here."""
    if name in MODELS:
        digests = list(hub.PINS[name].checksums.values())
    else:
        small_files = files(folder := locate(name), "*.json", "merges.txt", *_VOCABULARIES)
        digests = [sha256_once(path) for path in sorted(small_files + weight_files(folder))]
    return hashlib.sha256(bytes.fromhex("".join(digests))).hexdigest()


def end_token(folder: Path, vocabulary: int, configured: Any) -> int:
    """Return the id that ends a text, for a model with `vocabulary` embeddings.

    The tokenizer's word counts first, since the `configured` eos_token_id of config.json is often
    a default that nobody changed.
    """
    candidates = configured if isinstance(configured, list) else [configured]
    if files(folder, *_VOCABULARIES):
        tokenizer, settings = Tokenizer(folder), dict[str, Any]()
        if len(tokenizer) > vocabulary:
            raise UserError(f"The tokenizer in {folder} has more tokens than its model.")
        for file in files(folder, *_TOKENIZER_SETTINGS):
            settings |= read_settings(file)
        named, ids = settings.get("eos_token"), tokenizer.ids
        candidates = [
            ids.get(named["content"] if isinstance(named, dict) else named or ""),
            *(token for token in candidates if token in tokenizer.special_ids),
            *map(ids.get, _USUAL_END_TOKENS),
            *candidates,
        ]
    for token in candidates:
        if isinstance(token, int) and 0 <= token < vocabulary:
            return token
    raise UserError(
        f"No token of {folder} ends a text: its tokenizer has no eos_token, and the eos_token_id "
        f"in config.json is {configured!r}. Set that to an id below {vocabulary}."
    )


class Tokenizer:
    """A published tokenizer. A special token's name in a text, such as <|endoftext|>, is text."""

    def __init__(self, source: Path | bytes) -> None:
        """Read a model's folder, or the `serialised` form of another tokenizer."""
        import tokenizers  # not at the top: a machine that loads no such model need not have it

        self.serialised = read_tokenizer(source) if isinstance(source, Path) else source
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(self.serialised.decode("utf-8-sig"))
        except Exception as error:  # the library raises nothing narrower
            name = source / "tokenizer.json" if isinstance(source, Path) else "The tokenizer"
            raise UserError(f"{name} cannot be read: {error}") from error
        model, decoder = self._tokenizer.model, self._tokenizer.decoder
        if decoder is None and isinstance(model, tokenizers.models.WordPiece):  # or ## would show
            self._tokenizer.decoder = tokenizers.decoders.WordPiece(model.continuing_subword_prefix)
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.no_padding()  # a saved tokenizer keeps these from its last use
        self._tokenizer.no_truncation()

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Tokenizer, (self.serialised,)  # the library's own copy forgets the settings above

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    @property
    def ids(self) -> dict[str, int]:
        """Return the id of every token."""
        return self._tokenizer.get_vocab()

    @property
    def special_ids(self) -> list[int]:
        """Return the ids that stand for no text, such as that of <|endoftext|>."""
        added = self._tokenizer.get_added_tokens_decoder()
        return [id_ for id_, token in added.items() if token.special]

    @property
    def names(self) -> list[str]:
        """Return every token, in the order of the ids."""
        return sorted(ids := self.ids, key=ids.__getitem__)

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        """Return the token ids of each text."""
        if isinstance(texts, str):
            raise UserError("encode takes a list of texts. Put a single one in brackets.")
        return [e.ids for e in self._tokenizer.encode_batch(list(texts), add_special_tokens=False)]

    def decode(self, texts: Iterable[Sequence[int]]) -> list[str]:
        """Return the text of each sequence of ids."""
        return self._tokenizer.decode_batch([list(ids) for ids in texts])
