"""Sentiment transfer: the paper's Table 3, with the classifier's reranking from its revision."""

from collections.abc import Iterator

from genpapers.blm import transfer
from genpapers.blm.baselines import seq2seq
from genpapers.blm.classifiers import Attentive, Convolutional
from genpapers.blm.experiments.common import relative_length, row, setting_title, signature
from genpapers.blm.model import BLM
from genpapers.blm.profiles import BlmContext
from genpapers.blm.transfer import (
    BertTraining,
    ClassifierTraining,
    OneSentimentTraining,
    RetrievalTraining,
    Transfer,
    WithBlm,
)
from genpapers.metrics import bleu
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, Result, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.records import Record
from genpapers.runs.scores import Metric, Row, Table
from genpapers.training.job import Trained
from genpapers.training.loop import Schedule

MASKS = {"frequency": transfer.frequency_mask, "attention": transfer.attention_mask}

UNCHANGED = row("source", "the sentence unchanged", transfer.bare_canvas)
HUMAN = row("human", "human rewrite", transfer.human_rewrite)
RETRIEVAL = row("delete_retrieve", "Delete-and-Retrieve", transfer.delete_and_retrieve)
CANVAS = row("canvas", "bare canvas", transfer.bare_canvas)
BERT = row("mask_infill", "Mask-and-Infill", transfer.mask_and_infill)
OURS = row("blm", "BLM", WithBlm(transfer.greedy))
RERANKED = row("blm_reranked", "BLM, best of 10", WithBlm(transfer.samples))
SEARCHED = row("blm_searched", "BLM, beam of 10", WithBlm(transfer.best_of_beam))
ACCEPTED = row("blm_accepted", "BLM, first accepted", WithBlm(transfer.whole_beam, enough=0))
WITH_BLM = [OURS, RERANKED, SEARCHED, ACCEPTED]


def jobs(context: BlmContext) -> Jobs:
    """Train two classifiers, two baselines and a BLM for each sentiment; then use each mask."""
    setup, benchmark = context.setup, context.setup.sentiment
    text, schedule = benchmark.text, context.schedule(benchmark.schedule)
    epochs = 2 if schedule.steps else min(schedule.epochs, 2)
    brief = Schedule(epochs, schedule.batch_tokens, rate=1e-2)
    judge = ClassifierTraining(text, Convolutional, **context.training("the judge", brief))
    masker = ClassifierTraining(
        text, Attentive, **context.training("the masking classifier", brief)
    )
    retrieval = RetrievalTraining(
        text, seq2seq.halved(benchmark.size), **context.training(RETRIEVAL.label, schedule)
    )
    tuning = context.training("BERT", setup.bert_schedule)
    bert = BertTraining(text, masker, setup.bert, setup.bert_sentences, **tuning)
    blms = [
        context.train(benchmark, f"the {name} blm", BLM, OneSentimentTraining, sentiment=label)
        for label, name in enumerate(("negative", "positive"))
    ]

    def rewrite(system: Row, mask: str, *models: Trained) -> tuple[Row, str, Transfer]:
        hide = MASKS[mask] if mask else transfer.no_mask
        return system, mask, Transfer(models, system.method, hide, masker, judge)

    yield rewrite(UNCHANGED, "")
    yield rewrite(HUMAN, "")
    yield rewrite(RETRIEVAL, "frequency", retrieval)
    for mask in MASKS:
        yield rewrite(CANVAS, mask)
        yield rewrite(BERT, mask, bert)
        yield from (rewrite(system, mask, *blms) for system in WITH_BLM)


def about(context: BlmContext) -> str:
    """Describe the corpus, the size and the training."""
    setup = context.setup
    start = (setup.bert or "nothing").rpartition("/")[2]
    detail = f"Mask-and-Infill from {start}, on {setup.bert_sentences:,} sentences"
    return context.about(setup.sentiment, detail)


# The table. A setting is a mask.


def _per_cent(record: Record, system: str, mask: str, field: str = "right") -> Estimate:
    return ratio(record.array("Transfer", system, mask, field), scale=100)


def _bleu(record: Record, system: str, mask: str) -> Estimate:
    return bleu.estimate(record.array("Transfer", system, mask, "bleu"))


def _over_canvas(record: Record, system: str, mask: str) -> Estimate | None:
    if not mask or system == CANVAS.name:
        return None
    return BLEU(record, system, mask) - BLEU(record, CANVAS, mask)


def _judge_accuracy(record: Record, system: str, mask: str) -> Estimate:
    """The judge is right on an unchanged sentence if it does not take it for transferred."""
    return ratio(1 - record.array("Transfer", system, mask, "right"), scale=100)


def _cells(record: Record) -> Iterator[tuple[str, str, Metric]]:
    for system, mask in record.systems("Transfer"):
        yield from ((system, mask, metric) for metric in (ACCURACY, BLEU, OVER_CANVAS))
    yield UNCHANGED.name, "", JUDGE_ACCURACY


ACCURACY = Metric("accuracy", "accuracy, %", ".1f", _per_cent)
BLEU = Metric("bleu", "BLEU", ".1f", _bleu)
OVER_CANVAS = Metric("bleu_over_canvas", "BLEU over the canvas", "+.1f", _over_canvas)
JUDGE_ACCURACY = Metric("judge_accuracy", "the judge's own accuracy, %", ".1f", _judge_accuracy)
TABLE = Table(
    "sentiment",
    [ACCURACY, BLEU, OVER_CANVAS, JUDGE_ACCURACY],
    _cells,
    lambda record: f"BLEU against one rewrite, lower-cased; {signature(record, 'Transfer')}",
    setting=setting_title,
)


# The claims


def _gap(
    metric: Metric, first: tuple[Row, str], second: tuple[Row, str], **bounds: float
) -> Clause:
    quantity = metric.heading.removesuffix(", %")
    return difference(
        f"{quantity}: {Row.title(*first)} minus {Row.title(*second)}",
        lambda record: metric(record, *first),
        lambda record: metric(record, *second),
        **bounds,
    )


def _accuracy_where_escaped(escaped: bool) -> Measure:
    def measure(record: Record) -> Estimate:
        right, flags = (
            record.array("Transfer", OURS.name, "attention", f) for f in ("right", "escaped")
        )
        return ratio(right * (flags == escaped), flags == escaped, scale=100)

    return measure


def _why_bert_keeps_up(load: Load) -> Finding:
    record = load("blm_sentiment")
    scores = {
        f"{name}_{metric.name}": metric(record, system, "attention").value
        for name, system in (("blm", OURS), ("bert", BERT))
        for metric in (ACCURACY, BLEU)
    }
    as_in_the_paper = scores["blm_accuracy"] > 75 and abs(scores["blm_bleu"] - 21.9) < 2
    narrowly = scores["bert_bleu"] - scores["blm_bleu"] < 1
    return Finding(scores, fits=as_in_the_paper and scores["bert_accuracy"] > 60 and narrowly)


def _why_reranking_costs(load: Load) -> Finding:
    record = load("blm_sentiment")
    accuracy, score = (
        metric(record, ACCEPTED, "attention") - metric(record, OURS, "attention")
        for metric in (ACCURACY, BLEU)
    )
    greedy, reranked = (
        relative_length(record.array("Transfer", system.name, "attention", "bleu"))
        for system in (OURS, RERANKED)
    )
    return Finding(
        {"accuracy": accuracy, "bleu": score, "greedy": greedy, "reranked": reranked},
        fits=reranked > greedy and accuracy.low > 0 and score.value > 0,
    )


CLAIMS = [
    Claim(
        11,
        [
            _gap(metric, (OURS, mask), (other, mask))
            for mask in MASKS
            for other in (BERT, CANVAS)
            for metric in (ACCURACY, BLEU)
        ],
        _why_bert_keeps_up,
    ),
    Claim(
        12,
        [
            _gap(ACCURACY, (RERANKED, "attention"), (OURS, "attention"), above=8),
            _gap(BLEU, (RERANKED, "attention"), (OURS, "attention"), above=-2),
            _gap(ACCURACY, (OURS, "attention"), (OURS, "frequency")),
            _gap(BLEU, (OURS, "frequency"), (OURS, "attention")),
        ],
        _why_reranking_costs,
    ),
    Claim(
        13,
        [
            difference(
                "accuracy: no marker left by the attention mask, minus one left",
                _accuracy_where_escaped(False),
                _accuracy_where_escaped(True),
            ),
            Clause(
                "per cent of outputs of another length",
                lambda record: _per_cent(record, OURS.name, "attention", "resized"),
                above=10,
            ),
        ],
    ),
]


def results(load: Load) -> list[Result]:
    """Return this experiment's main results, for the scorecard."""
    record = load("blm_sentiment")
    accuracy, score = (metric(record, RERANKED, "attention") for metric in (ACCURACY, BLEU))
    return [
        Result("right", "Sentiment transfer, best of 10: accuracy, %", record, accuracy),
        Result("bleu", "The same: BLEU", record, score),
    ]


EXPERIMENT = Experiment(
    "blm_sentiment",
    BlmContext,
    jobs,
    about,
    rows=[UNCHANGED, HUMAN, RETRIEVAL, CANVAS, BERT, *WITH_BLM],
    tables=[TABLE],
    claims=CLAIMS,
)
