"""Reading a folder that transformers' `save_pretrained` wrote. No code in it is ever run."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from genpapers.errors import UserError

_LAYER_WEIGHT = re.compile(r"\b(h|layer)\.\d+\..*weight$")  # not a mask, nor a task's head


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
