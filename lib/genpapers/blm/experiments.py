"""The BLM experiments: which systems go into each table."""

from dataclasses import replace

from genpapers.blm.jobs.infilling import Fluency, Infilling
from genpapers.blm.jobs.perplexity import Growth, Perplexity, ShortSentences
from genpapers.blm.jobs.restoration import Inscriptions, Restoration
from genpapers.blm.jobs.sentiment_models import BertTraining, ClassifierTraining, RebuilderTraining
from genpapers.blm.jobs.training import Family, TextTraining
from genpapers.blm.jobs.transfer import Transfer
from genpapers.blm.profiles import SETUPS, Setup, Task
from genpapers.datasets import monolingual
from genpapers.runs.bench import Bench, Systems, experiment
from genpapers.runs.experiment import Paper
from genpapers.runs.parameters import File, Sweep
from genpapers.training.loop import Schedule

BEAM = 3
LEFT_TO_RIGHT: tuple[Family, ...] = ("lstm", "tcn", "transformer")

_TITLES = monolingual.TITLES | {
    "yahoo": "Yahoo Answers",
    "greek": "Greek inscriptions and papyri",
    "yelp": "Yelp",
}


class BlmBench(Bench):
    """Makes one seed's models."""

    @property
    def setup(self) -> Setup:
        return SETUPS[self.parameters.profile.name]

    @property
    def languages(self) -> tuple[Task, ...]:
        return self.setup.language if self.whole else self.setup.language[:1]

    def train(self, task: Task, family: Family, sentiment: int | None = None) -> TextTraining:
        name = (
            f"{family} on {task.text.corpus}"
            + {None: "", 0: ", negative", 1: ", positive"}[sentiment]
        )
        size, schedule = task.size, task.schedule
        if task.left_to_right and family in LEFT_TO_RIGHT:
            size, schedule = task.left_to_right
        run = self.run(name, self.schedule(schedule))
        return TextTraining(task.text, family, size, sentiment, task.validated, **run)


def perplexity(bench: BlmBench) -> Systems:
    """The paper's Table 1; and, on the first corpus, its estimator against the exact value."""
    every: tuple[Family, ...] = (*LEFT_TO_RIGHT, "inst", "blm")
    orders = max(bench.sweep("orders", (bench.setup.orders,)))
    for task in bench.languages:
        for family in every:
            if bench.whole or family in ("transformer", "blm"):
                model = bench.train(task, family)
                yield family, task.text.corpus, Perplexity(model, task.scored, orders)
                yield family, task.text.corpus, model
    task = bench.languages[0]
    blm = bench.train(task, "blm")
    yield "many_orders", "", Perplexity(blm, task.scored // 4, 10 * orders)
    if task.text.length:  # a model of chunks knows no short texts, so these need one of sentences
        sentences = replace(task.text, length=None)
        blm = bench.train(Task(sentences, task.size, task.schedule.shorter(12)), "blm")
    yield "", "", ShortSentences(blm)
    if bench.first:
        yield "", "", Growth(blm)


def infilling(bench: BlmBench) -> Systems:
    """Its Figure 5: each system at each mask ratio."""
    task = bench.setup.infilling
    systems: dict[str, tuple[Family | None, str, int]] = {
        "original": (None, "original", 1),
        "no_infill": (None, "delete", 1),
        "blm": ("blm", "", 1),
    }
    if bench.whole:
        systems |= {
            "blm_beam": ("blm", "", BEAM),
            "inst_confined": ("inst", "confined", 1),
            "inst_forced": ("inst", "forced", 1),
            "seq2seq_full": ("seq2seq_full", "", 1),
            "seq2seq_fill": ("seq2seq_fill", "", 1),
            "mlm": ("mlm", "confident", 1),
            "mlm_left_to_right": ("mlm", "left_to_right", 1),
            "mlm_at_once": ("mlm", "at_once", 1),
        }
    judge = bench.train(task, "transformer")
    judge = replace(judge, schedule=judge.schedule.shorter(2))
    for name, (family, how, width) in systems.items():
        model = family and bench.train(task, family)
        for ratio in bench.sweep("mask_ratios", (0.1, 0.2, 0.3, 0.4, 0.5)):
            job = Infilling(task.text, ratio, task.scored, model, how, width)
            yield name, str(ratio), job
            if bench.whole:
                yield name, str(ratio), Fluency(job, judge)


def restoration(bench: BlmBench) -> Systems:
    """Its Table 2. One gap hides few letters, so it is tried on three times as many windows."""
    task = bench.setup.restoration
    families: tuple[Family | None, ...] = (None, "pythia", "pythia_word", "lblm")
    for family in families:
        model = family and bench.train(task, family)
        for ratio in (0.0, 0.25, 0.4, 0.5):
            job = Restoration(task.text, ratio, task.scored * (1 if ratio else 3), model)
            yield family or "ngram", str(ratio or "single"), job
    if bench.first:
        yield "", "", Inscriptions(bench.train(task, "lblm"))


def sentiment(bench: BlmBench) -> Systems:
    """Its Table 3, with the classifier's reranking from the revised paper."""
    setup, task = bench.setup, bench.setup.sentiment
    schedule = bench.schedule(task.schedule)
    epochs = 2 if schedule.steps else min(schedule.epochs, 2)
    brief = Schedule(epochs, schedule.batch_tokens, rate=1e-2)
    judge = ClassifierTraining(task.text, "judge", **bench.run("the judge", brief))
    masker = ClassifierTraining(task.text, "masker", **bench.run("the masking classifier", brief))
    half = task.size.encoder_layers // 2
    size = replace(task.size, encoder_layers=half, decoder_layers=half)
    rebuilder = RebuilderTraining(task.text, size, **bench.run("Delete-and-Retrieve", schedule))
    run = bench.run("BERT", setup.bert_schedule)
    bert = BertTraining(task.text, masker, setup.bert, setup.bert_sentences, **run)
    blms = tuple(bench.train(task, "blm", label) for label in (0, 1))

    yield "source", "", Transfer(judge, masker, "none")
    yield "human", "", Transfer(judge, masker, "human")
    yield "delete_retrieve", "frequency", Transfer(judge, masker, "frequency", (rebuilder,))
    for mask in ("frequency", "attention"):
        yield "canvas", mask, Transfer(judge, masker, mask)
        yield "mask_infill", mask, Transfer(judge, masker, mask, (bert,))
        yield "blm", mask, Transfer(judge, masker, mask, blms)
        yield "blm_reranked", mask, Transfer(judge, masker, mask, blms, "reranked")
        yield "blm_searched", mask, Transfer(judge, masker, mask, blms, "beam")
        yield "blm_accepted", mask, Transfer(judge, masker, mask, blms, "accepted")


def _about(bench: BlmBench, task: Task, detail: str) -> str:
    size = f"width {task.size.width}, {task.size.encoder_layers} layers"
    return f"{_TITLES[task.text.corpus]}; {detail}; {size}; {bench.training(task.schedule)}"


def _about_language(bench: BlmBench) -> str:
    def pieces(task: Task) -> str:
        context = f"chunks of {task.text.length}" if task.text.length else "single sentences"
        return f"{context}, {task.scored:,} test tokens"

    def baselines(task: Task) -> str:
        if not task.left_to_right:
            return ""
        return f"; left to right, {bench.training(task.left_to_right[1])}"

    return ". ".join(_about(bench, t, pieces(t)) + baselines(t) for t in bench.languages)


def _about_infilling(bench: BlmBench) -> str:
    task = bench.setup.infilling
    return _about(bench, task, f"{task.scored} test documents")


def _about_restoration(bench: BlmBench) -> str:
    task = bench.setup.restoration
    return _about(bench, task, f"windows of {task.text.length} characters")


def _about_sentiment(bench: BlmBench) -> str:
    start = (bench.setup.bert or "nothing").rpartition("/")[2]
    detail = f"Mask-and-Infill from {start}, on {bench.setup.bert_sentences:,} sentences"
    return _about(bench, bench.setup.sentiment, detail)


_EXPERIMENTS = [
    experiment("blm_perplexity", BlmBench, perplexity, _about_language, headline=True),
    experiment("blm_infilling", BlmBench, infilling, _about_infilling, headline=True),
    experiment("blm_restoration", BlmBench, restoration, _about_restoration),
    experiment("blm_sentiment", BlmBench, sentiment, _about_sentiment),
]
PAPER = Paper(
    name="blm",
    notebook="04_blm",
    experiments={each.name: each for each in _EXPERIMENTS},
    sweeps={
        "mask_ratios": Sweep(float, 0.01, 0.9),
        "orders": Sweep(int, 1, 1000),
        "own_text": File(),
    },
)
