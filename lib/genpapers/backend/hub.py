"""Published models: their pinned versions, their checked files, and reading a model's folder.

No code in a folder is ever run.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from genpapers.backend.downloads import OFFLINE_FOLDER, WrongChecksum, with_retries
from genpapers.errors import UserError
from genpapers.files import sha256_once

_LAYER_WEIGHT = re.compile(r"\b(h|layer)\.\d+\..*weight$")  # not a mask, nor a task's head


class Pin(NamedTuple):
    """A model's commit on huggingface.co, and the SHA-256 of each of its files."""

    revision: str
    checksums: dict[str, str]


# These are code and not data, so that a new pin changes the key of every job that reads a model.
PINS = {
    "distilbert/distilgpt2": Pin(
        "2290a62682d06624634c1f46a6ad5be0f47f38aa",
        {
            "config.json": "4ec5947c1d59fee6212cdf3b0ec1a53eac02092554c5ff0a733488cbd2c64f3a",
            "model.safetensors": "e1ff18884359fe8beb795a5f414feb85a6ce3d929ad019c0d958c039d2b94a1b",
            "tokenizer.json": "8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6",
        },
    ),
    "openai-community/gpt2": Pin(
        "607a30d783dfa663caf39e06633721c8d4cfcd7e",
        {
            "config.json": "0daed7749b4f02b8f76240d5444551d7b08712dab4d0adb8239c56ba823bb7b4",
            "model.safetensors": "248dfc3911869ec493c76e65bf2fcf7f615828b0254c12b473182f0f81d3a707",
            "tokenizer.json": "8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6",
        },
    ),
    "openai-community/gpt2-large": Pin(
        "32b71b12589c2f8d625668d2335a01cac3249519",
        {
            "config.json": "7fccdcfd6622055342a734c663ee0b61ff4fd697f42467595df0bf4448c8c170",
            "model.safetensors": "5f47f3e12f91cd33b662ce7e433b6150ad5512b5884a2cee961b50e9c3bbebce",
            "tokenizer.json": "8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6",
        },
    ),
    "distilbert/distilbert-base-uncased": Pin(
        "12040accade4e8a0f71eabdb258fecc2e7e948be",
        {
            "config.json": "69c94b0222d5d1f4b0ad027ca7416cdafb98378cbbb8305d0bf47c9365c60c83",
            "model.safetensors": "5e3f1108e3cb34ee048634875d8482665b65ac713291a7e32396fb18f6ff0063",
            "tokenizer.json": "ce64fce797c24f68df90b40a3f74f579b336a493db14bd583fd520ea0d8c9a98",
        },
    ),
    "google-bert/bert-base-uncased": Pin(
        "86b5e0934494bd15c9632b12f734a8a67f723594",
        {
            "config.json": "7160e1553ad2ca51d8c1cb066be533db31826e12d173824c1bb0cb1a4f187d20",
            "model.safetensors": "68d45e234eb4a928074dfd868cead0219ab85354cc53d20e772753c6bb9169d3",
            "tokenizer.json": "ce64fce797c24f68df90b40a3f74f579b336a493db14bd583fd520ea0d8c9a98",
        },
    ),
}


def locate(model: str) -> Path:
    """Return a folder whose files have the model's checksums, downloading them on first use.

    If GENPAPERS_CORPORA names a folder, a copy under its `models` comes first.
    """
    if offline := os.environ.get(OFFLINE_FOLDER):
        root = Path(offline).expanduser()
        folder = root / "models" / model
        if all((folder / name).is_file() for name in PINS[model].checksums):
            if altered := [
                name for name in PINS[model].checksums if not _is_right(model, folder / name)
            ]:
                raise UserError(
                    f"{folder / altered[0]} has the wrong checksum (it was changed, or cut "
                    f"short). Restore it with `genpapers fetch {root} --model {model}`."
                )
            return folder
    return download(model)


def download(model: str, folder: Path | None = None) -> Path:
    """Fetch a model into `folder` or the hub's own cache. A right copy there needs no request."""
    paths = [_download_file(model, name, folder) for name in PINS[model].checksums]
    return paths[0].parent


def files(folder: Path, *patterns: str) -> list[Path]:
    """Return the files that match a pattern, without hidden ones such as macOS's `._` copies."""
    paths = {path for pattern in patterns for path in folder.glob(pattern)}
    return sorted(path for path in paths if path.is_file() and not path.name.startswith("."))


def weight_files(folder: Path) -> list[Path]:
    """Return the file with a model's weights, or its shards."""
    return files(folder, "model*.safetensors") or files(folder, "pytorch_model*.bin")


def read_settings(file: Path) -> dict[str, Any]:
    """Return the settings in one of a model's JSON files."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"{file} cannot be read: {error}") from error


def read_model(model_class: Any, folder: Path, settings: dict[str, Any]) -> Any:
    """Return the model that a class of transformers reads from a folder, in float32.

    `settings` are those of its config.json. Missing weights, which transformers would draw at
    random, are refused, and so are layers that it would drop.
    """
    import transformers  # not at the top: it takes seconds, and few runs need it

    if (folder / "adapter_config.json").exists():
        raise UserError(f"{folder} holds an adapter. Merge it into its model, and save that.")
    with _reading(folder):
        model, report = model_class.from_pretrained(
            folder,
            config=model_class.config_class.from_dict(settings),
            generation_config=transformers.GenerationConfig(),  # the folder's is of no use here
            dtype="float32",
            attn_implementation="sdpa",  # a config.json could name a kernel to download
            trust_remote_code=False,
            local_files_only=True,
            ignore_mismatched_sizes=True,  # they are reported below, by name
            output_loading_info=True,
        )
    faults = {
        "lack": report["missing_keys"],
        "have another shape for": [name for name, *_ in report["mismatched_keys"]],
        "have a layer too many, with": [
            name for name in report["unexpected_keys"] if _LAYER_WEIGHT.search(name)
        ],
    }
    for fault, names in faults.items():
        if names:
            raise UserError(f"The weights in {folder} {fault} {min(names)}. Check config.json.")
    return model


def read_tokenizer(folder: Path) -> bytes:
    """Return a folder's tokenizer.json, or the one that transformers makes of its older files."""
    if (file := folder / "tokenizer.json").is_file():
        return file.read_bytes()
    import transformers

    with _reading(folder):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it holds no whole tokenizer. Save one there with save_pretrained.")
        return tokenizer.backend_tokenizer.to_str().encode()


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    """Keep transformers quiet while it reads a folder, and make any failure of it one line."""
    from transformers import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # each format has errors of its own
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise UserError(f"transformers cannot read {folder}: {cause}") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _download_file(model: str, name: str, folder: Path | None) -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError

    revision = PINS[model].revision
    copy = folder / name if folder else try_to_load_from_cache(model, name, revision=revision)
    if isinstance(copy, str | Path) and _is_right(model, Path(copy)):
        return Path(copy)

    def attempt() -> Path:
        for afresh in (False, True):  # the hub takes a damaged copy of its own for a good one
            path = hf_hub_download(
                model, name, revision=revision, local_dir=folder, force_download=afresh
            )
            if _is_right(model, Path(path)):
                return Path(path)
        raise WrongChecksum

    # A hub that is out of reach has already been tried several times by its own client.
    return with_retries(attempt, f"{model}/{name}", constants.ENDPOINT, (LocalEntryNotFoundError,))


def _is_right(model: str, path: Path) -> bool:
    return path.is_file() and sha256_once(path) == PINS[model].checksums[path.name]
