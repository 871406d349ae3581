"""BLM's part of the scorecard."""

import numpy as np
from numpy.typing import NDArray

from genpapers.blm.report.measures import bleu, cer, failure, perplexity, ratios, transfer
from genpapers.metrics import bleu as sacre
from genpapers.metrics.bootstrap import Estimate
from genpapers.report.findings import Entry, Finding, Load, Result, show
from genpapers.runs.records import Record

SHORT_DOCUMENT = 40  # words


def _results(load: Load) -> list[Result]:
    language, infilling, sentiment = map(load, ("blm_perplexity", "blm_infilling", "blm_sentiment"))
    name = f"BLM's perplexity on Penn Treebank, from {_most_orders(language)} orders"
    return [
        Result("perplexity", name, language, perplexity(language, "blm", "ptb")),
        *(
            Result(
                r, f"Infilling BLEU, {float(r):.0%} masked", infilling, bleu(infilling, "blm", r)
            )
            for r in ("0.1", "0.3", "0.5")
        ),
        *(
            Result(
                metric, name, sentiment, transfer(sentiment, "blm_reranked", "attention", metric)
            )
            for metric, name in (
                ("right", "Sentiment transfer, best of 10: accuracy, %"),
                ("bleu", "The same: BLEU"),
            )
        ),
    ]


def _most_orders(record: Record) -> str:
    return list(record.data("Perplexity", "blm", "ptb")[0]["by_orders"])[-1]


def _length(counts: NDArray) -> float:
    """Return the outputs' length in per cent of the references', from BLEU's counts."""
    return 100 * counts[..., -2].sum() / counts[..., -1].sum()


def _without_brevity_penalty(counts: NDArray) -> Estimate:
    return sacre.estimate(np.concatenate([counts[..., :-1], counts[..., -2:-1]], axis=-1))


def _perplexity(load: Load) -> Finding:
    record = load("blm_perplexity")
    one, most = (
        perplexity(record, "blm", "wikitext2", "by_orders", orders)
        / perplexity(record, "inst", "wikitext2", "by_orders", orders)
        for orders in ("1", _most_orders(record))
    )
    steps = [record.data("TextTraining", "blm", c)[0]["steps"] for c in ("ptb", "wikitext2")]
    return Finding(
        "BLM and InsT are nearly level after our short training. We do not know why.",
        "Tests hold BLM's likelihood to worked values, and both models' to a list of every order. "
        "InsT's also equals its chance of writing the sentence, so it gets no probability for "
        "free. Both are scored on the same tokens, each sentence's end included.",
        f"No fault. The estimator is not the cause: on WikiText-2 the ratio is {one.value:.2f} "
        f"from one order, and {most.value:.2f} from {_most_orders(record)}. Our models train for "
        f"{min(steps):,} to {max(steps):,} steps, where the paper's code defaults to 500,000. "
        "Whether BLM would pull ahead later is untested, and another seed might close so small a "
        "gap.",
        fits=abs(one.value - most.value) < 0.02 and most.high < 1.1 and max(steps) < 10_000,
    )


def _templates(load: Load) -> Finding:
    record = load("blm_infilling")
    lowest = ratios(record)[0]
    full, fill = (failure(record, s, lowest).value for s in ("seq2seq_full", "seq2seq_fill"))
    short = record.array("Infilling", "blm", lowest, "bleu")[..., -1] <= SHORT_DOCUMENT
    failed = record.array("Infilling", "seq2seq_full", lowest, "failed")
    on_short, on_long = (100 * failed[part].mean() for part in (short, ~short))
    return Finding(
        "Our briefly trained seq2seq-full breaks far more templates than the paper's.",
        "A test holds the check of a template to a regular expression. A model that writes its "
        "training targets exactly is never counted as failing, in either format.",
        f"No fault. With {float(lowest):.0%} masked, seq2seq-fill fails on {fill:.0f}% of the "
        f"documents, near the paper's 31%, but seq2seq-full on {full:.0f}% against its 15%. It "
        f"fails on {on_short:.0f}% of those of up to {SHORT_DOCUMENT} words, and {on_long:.0f}% of "
        "the longer ones. Our guess: to copy a whole document and miss no blank takes longer to "
        "learn than we train.",
        fits=abs(fill - 31) < 10 and full > fill and on_long > on_short,
    )


def _order(load: Load) -> Finding:
    record = load("blm_infilling")
    highest = ratios(record)[-1]
    counts = record.array("Infilling", "inst_forced", highest, "bleu")
    gap = _without_brevity_penalty(counts) - bleu(record, "mlm", highest)
    failed = failure(record, "seq2seq_full", highest).value
    return Finding(
        "Our seq2seq-full is weak (claim 4), and the MLM gains from the true lengths (claim 8).",
        "All systems get the same masks, and deleting the blanks scores as it does in the paper. "
        "Tests hold the MLM's filling to a plain loop, and forced InsT to its template.",
        f"No fault. With {float(highest):.0%} masked, seq2seq-full breaks {failed:.0f}% of its "
        f"templates, and those outputs are scored as they are. InsT's outputs have only "
        f"{_length(counts):.0f}% of the true length. Without BLEU's brevity penalty, InsT minus "
        f"the MLM is {show(gap, '+.1f')}, though that flatters short outputs.",
        fits=failed > 50
        and _length(counts) < 95
        and gap.low > 0
        and abs(bleu(record, "no_infill", "0.5").value - 13.0) < 0.5,
    )


def _masked_model(load: Load) -> Finding:
    record = load("blm_infilling")
    counts = [record.array("Infilling", "blm", r, "bleu") for r in ratios(record)]
    masked = [bleu(record, "mlm", r) for r in ratios(record)]
    gaps = [(_without_brevity_penalty(c) - m).value for c, m in zip(counts, masked, strict=True)]
    return Finding(
        "The MLM's whole lead is BLEU's brevity penalty: BLM fills too little.",
        "Tests hold BLM's search to enumeration, and the MLM's three orders to a plain loop. The "
        "MLM sees the lengths, but none of the hidden words.",
        "No fault in the models. At the highest ratio, BLM's outputs have "
        f"{_length(counts[-1]):.0f}% of the true length, which the MLM is told. Without the "
        f"brevity penalty, the two are within {max(map(abs, gaps)):.1f} at every ratio: level, and "
        "still short of the paper's lead.",
        fits=min(gaps) > -0.2 and max(gaps) < 2,
    )


def _restoration(load: Load) -> Finding:
    record = load("blm_restoration")
    ngram, letters, words = (cer(record, s, "single") for s in ("ngram", "pythia", "pythia_word"))
    return Finding(
        "Our Pythia baselines are too weak to test this.",
        "All systems get the same gaps. Tests show that Pythia's search finds the reading that "
        "its training scores highest, that a word gives none of its letters away, and that L-BLM's "
        "probabilities sum to one.",
        f"No fault. On one gap, Pythia-Word gets {words.value:.1f}% of the letters wrong and plain "
        f"Pythia {letters.value:.1f}%, more than character 5-grams do ({ngram.value:.1f}%), so "
        "beating them says little about the paper's baseline. Our guess: in an epoch they learn "
        "from one gap in each window, and L-BLM from five.",
        fits=ngram.value < min(letters.value, words.value),
    )


def _transfer(load: Load) -> Finding:
    record = load("blm_sentiment")
    blm, masked = (
        [transfer(record, system, "attention", metric).value for metric in ("right", "bleu")]
        for system in ("blm", "mask_infill")
    )
    return Finding(
        "Our BLM is about as good as the paper's, but our masked baseline is far more accurate.",
        "Both systems fill the same masks. The judge is no part of either, and the test sentences "
        "are removed from the training text. A test shows that BERT changes only hidden words.",
        f"No fault. Under the attention mask, BLM has an accuracy of {blm[0]:.1f} and a BLEU of "
        f"{blm[1]:.1f}, where the paper has 79.6 and 21.9. Mask-and-Infill has {masked[0]:.1f} and "
        f"{masked[1]:.1f}, where the paper has 40.0 and 21.8; we do not know why it is far less "
        "accurate there. The one line that fails does so narrowly, and the paper's own margin on "
        "it is 0.1.",
        fits=blm[0] > 75 and abs(blm[1] - 21.9) < 2 and masked[0] > 60 and masked[1] - blm[1] < 1,
    )


def _reranking(load: Load) -> Finding:
    record = load("blm_sentiment")
    right, score = (
        transfer(record, "blm_accepted", "attention", metric)
        - transfer(record, "blm", "attention", metric)
        for metric in ("right", "bleu")
    )
    greedy, reranked = (
        _length(record.array("Transfer", system, "attention", "bleu"))
        for system in ("blm", "blm_reranked")
    )
    return Finding(
        "The best of 10 samples costs BLEU; choosing from a beam instead costs none.",
        "A test holds the samples to the model's own distribution. The reranker prefers the wanted "
        "sentiment, and is not the judge.",
        f"No fault. The chosen samples are wordier, at {reranked:.0f}% of the rewrites' length "
        f"against greedy's {greedy:.0f}%. The classifier need not cost BLEU: taking the likeliest "
        f"output of a beam that it accepts adds {show(right)} to the accuracy, and {show(score)} "
        "to BLEU. That search was added after we had seen test scores. Our guess: a small model's "
        "samples stray further from its greedy output than a large one's.",
        fits=reranked > greedy and right.low > 0 and score.value > 0,
    )


ENTRY = Entry(
    _results,
    {
        3: _perplexity,
        4: _templates,
        7: _order,
        8: _masked_model,
        10: _restoration,
        11: _transfer,
        12: _reranking,
    },
)
