"""Decoding with distilgpt2 in float32, against transformers and CTranslate2.

Each bans the token that ends a text, so that all write `NEW` tokens.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import ctranslate2
import torch
from transformers import GPT2LMHeadModel

from benchmarks.measure import Row, check_agreement, contest
from genpapers.datasets import wikitext
from genpapers.models import gpt2
from genpapers.models.continuation import generate
from genpapers.search.strategy import Strategy
from genpapers.text import pretrained
from genpapers.text.batches import Sentences

PROMPT, NEW = 16, 48

# A name, the beam, the nucleus, the batch, and the least speed-up over transformers that will do.
CASES = [
    ("greedy", 1, None, 1, 1.5),
    ("greedy", 1, None, 32, 1.5),
    ("beam 4", 4, None, 1, 1.5),
    ("beam 4", 4, None, 32, 1.5),
    ("nucleus 0.95", 1, 0.95, 32, 2),
]


def rows(scratch: Path) -> Iterator[Row]:
    folder = pretrained.locate(pretrained.DISTILGPT2)
    converted = scratch / "distilgpt2"  # a folder of its own, since the converter empties it
    ctranslate2.converters.TransformersConverter(str(folder)).convert(str(converted), force=True)
    openings = pretrained.Tokenizer(folder).encode(
        article[0] for article in wikitext.articles("test")
    )
    prompts = [ids[:PROMPT] for ids in openings if len(ids) >= PROMPT]
    makers = {
        "ours": partial(_ours, folder),
        "transformers": partial(_transformers, folder),
        "CTranslate2": partial(_ctranslate2, folder, converted),
    }
    with contest(makers) as race:
        for name, beam, p, batch, required in CASES:
            results = race(prompts[:batch], beam, p)
            if p is None:
                check_agreement(results)
            rate = {name: batch * NEW / seconds for name, (seconds, _) in results.items()}
            work = f"distilgpt2, {name}, batch of {batch}"
            for peer, least in (("transformers", required), ("CTranslate2", None)):
                yield Row(work, peer, rate["ours"], rate[peer], "tokens/s", least)


def _ours(folder: Path) -> Callable:
    model = gpt2.load(folder).fix()

    def write(prompts: Sentences, beam: int, p: float | None) -> Sentences:
        return generate(model, prompts, NEW, Strategy(beam=beam, nucleus=p, banned=(model.end,)))

    return write


def _transformers(folder: Path) -> Callable:
    model = GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32).eval()

    @torch.inference_mode()
    def write(prompts: Sentences, beam: int, p: float | None) -> Sentences:
        ids = torch.tensor(prompts)
        written = model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            num_beams=beam,
            min_new_tokens=NEW,
            max_new_tokens=NEW,
            pad_token_id=model.config.eos_token_id,
            **({} if p is None else {"do_sample": True, "top_p": p, "top_k": 0}),
        )
        return written[:, PROMPT:].tolist()

    return write


def _ctranslate2(folder: Path, converted: Path) -> Callable:
    names, threads = pretrained.Tokenizer(folder).names, torch.get_num_threads()
    model = ctranslate2.Generator(str(converted), intra_threads=threads, compute_type="float32")

    def write(prompts: Sentences, beam: int, p: float | None) -> Sentences:
        results = model.generate_batch(
            [[names[token] for token in prompt] for prompt in prompts],
            beam_size=beam,
            min_length=NEW,
            max_length=NEW,
            include_prompt_in_result=False,
            **({} if p is None else {"sampling_topp": p, "sampling_topk": 0}),
        )
        return [result.sequences_ids[0] for result in results]

    return write
