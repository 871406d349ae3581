"""Joey NMT, run through its own command line and followed through its log."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from genpapers.datasets.parallel import Split
from genpapers.files import ROOT
from genpapers.models.transformer import Size
from genpapers.text.special import FIRST_WORD
from genpapers.text.subwords import Subwords

ENVIRONMENT = ROOT / ".venv-joey"

# The best of batches of 4,096, 2,048 and 1,024 tokens, each with a rate to suit it, by validation
# BLEU after the same amount of text.
TRAINING = {"batch_size": 1024, "learning_rate": 2.5e-3, "learning_rate_warmup": 400}
VALIDATION_STEPS = 400
# It too keeps its freed memory, as `training.device.keep_freed_memory` makes us do.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


def install() -> Path:
    """Return a Python that has Joey NMT and our own release of torch."""
    import torch

    python = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if not (ENVIRONMENT / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        requirements = ["-r", Path(__file__).with_name("joey-requirements.txt")]
        for wanted in ([f"torch=={torch.__version__.split('+')[0]}"], requirements):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        (ENVIRONMENT / "installed").touch()
    return python


def learning_curve(
    splits: dict[str, Split], subwords: Subwords, size: Size, folder: Path
) -> Iterator[tuple[float, float]]:
    """Yield the seconds trained, without validations, and greedy validation BLEU, as it trains."""
    settings = folder / "joey.yaml"
    settings.write_text(json.dumps(_settings(splits, subwords, size, folder)), "utf-8")
    command = [install(), "-m", "joeynmt", "train", settings, "--skip-test"]
    variables = os.environ | ALLOCATOR
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, encoding="utf-8") as joey:
        try:
            trained, since, log = 0.0, None, []
            for line in joey.stderr:
                log.append(line)
                if "Predicting" in line and since is not None:
                    trained, since = trained + time.perf_counter() - since, None
                elif found := re.search(r"Evaluation result.* bleu: +([\d.]+)", line):
                    yield trained, float(found[1])
                elif since is None and re.search(r"EPOCH 1$|Hypothesis:", line):
                    since = time.perf_counter()  # the example is the last thing a validation logs
            raise RuntimeError(f"Joey NMT stopped:\n{''.join(log[-20:])}")
        finally:
            joey.kill()


def _settings(splits: dict[str, Split], subwords: Subwords, size: Size, folder: Path) -> dict:
    """Write the corpus and our vocabulary into a folder; return a configuration that uses them."""
    for name in ("train", "valid"):
        for language, lines in (("en", splits[name].sources), ("de", splits[name].targets)):
            (folder / f"{name}.{language}").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "subwords.model").write_bytes(subwords.serialised)
    (folder / "vocabulary.txt").write_text("\n".join(subwords.names[FIRST_WORD:]) + "\n", "utf-8")
    side = {
        "level": "bpe",
        "voc_file": str(folder / "vocabulary.txt"),
        "tokenizer_type": "sentencepiece",
        "tokenizer_cfg": {"model_file": str(folder / "subwords.model")},
    }
    stack = {
        "type": "transformer",
        "num_heads": size.heads,
        "hidden_size": size.width,
        "ff_size": size.feed_forward,
        "dropout": size.dropout,
        "layer_norm": "pre",
        "embeddings": {"embedding_dim": size.width, "scale": True, "dropout": size.dropout},
    }
    return {
        "name": "benchmark",
        "model_dir": str(folder / "model"),
        "use_cuda": False,
        "data": {
            "train": str(folder / "train"),
            "dev": str(folder / "valid"),
            "dataset_type": "plain",
            "src": {"lang": "en", **side},
            "trg": {"lang": "de", **side},
        },
        "testing": {"batch_size": 128, "max_output_length": 60, "eval_metrics": ["bleu"]},
        "training": {
            **TRAINING,
            "batch_type": "token",
            "optimizer": "adamw",
            "adam_betas": [0.9, 0.98],
            "weight_decay": 0.1,
            "scheduling": "warmupinversesquareroot",
            "learning_rate_min": 0.0001,
            "clip_grad_norm": 1.0,
            "label_smoothing": 0.1,
            "normalization": "tokens",
            "epochs": 15,
            "validation_freq": VALIDATION_STEPS,
            "logging_freq": VALIDATION_STEPS,
            "early_stopping_metric": "bleu",
            "print_valid_sents": [0],
        },
        "model": {
            "initializer": "xavier_uniform",
            "embed_initializer": "xavier_uniform",
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": {**stack, "num_layers": size.encoder_layers},
            "decoder": {**stack, "num_layers": size.decoder_layers},
        },
    }
