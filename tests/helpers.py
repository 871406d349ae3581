"""Small models and sentences that several test files share."""

import functools
from dataclasses import replace

import torch

from genpapers.datasets import parallel
from genpapers.datasets.parallel import Split
from genpapers.models.transformer import Size
from genpapers.text.batches import pad
from genpapers.text.special import FIRST_WORD

VOCABULARY = 20
TINY = Size(width=16, heads=2, feed_forward=24, encoder_layers=1, decoder_layers=2)


def scramble(model, std=0.4):
    """Make every weight matter; a new model's blocks do nothing."""
    for parameter in model.parameters():
        if parameter.ndim == 2:
            torch.nn.init.normal_(parameter, std=std)
    return model.eval()


def scrambled(method, size=TINY):
    return scramble(method.build(VOCABULARY, size))


def sentences(*lengths):
    return [torch.randint(FIRST_WORD, VOCABULARY, (length,)).tolist() for length in lengths]


def batch(*lengths):
    return pad(sentences(*lengths))


def first_pairs(count, _):
    corpus = parallel.GRAMMAR.load()
    splits = {"train": corpus.train(), **corpus.held_out}
    cut = {name: Split(s.sources[:count], s.targets[:count]) for name, s in splits.items()}
    return parallel.Corpus(cut.pop("train").pairs, cut)


def small_grammar(count):
    """The translation grammar, with so many pairs in each split."""
    return replace(parallel.GRAMMAR, read=functools.partial(first_pairs, count))


def save_gpt2(folder, vocabulary=256):
    """A model over single bytes."""
    import tokenizers  # not at the top: they take seconds, and few tests need them
    import transformers

    ids = {
        byte: id_ for id_, byte in enumerate(sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()))
    }
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        tokenizers.pre_tokenizers.ByteLevel(),
        tokenizers.decoders.ByteLevel(),
    )
    tokenizer.enable_truncation(8)  # as one that was saved after training may be
    config = transformers.GPT2Config(
        vocab_size=vocabulary,
        n_positions=128,
        n_embd=8,
        n_layer=1,
        n_head=1,
        bos_token_id=0,
        eos_token_id=0,
    )
    transformers.GPT2LMHeadModel(config).to(torch.float16).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
