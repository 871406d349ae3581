"""The scores of each table. The paper has no figures of its own: every measure is ours."""

from collections.abc import Callable, Iterator

from genpapers.ctrl.penalty import Penalty
from genpapers.ctrl.report import measures
from genpapers.ctrl.report.measures import mean, percent
from genpapers.metrics import bleu
from genpapers.metrics.bootstrap import ratio
from genpapers.report.scores import Score, Table
from genpapers.runs.records import Record

POSITIONS = ((1, 1), (2, 4), (5, 16), (17, 32), (33, 1024))


def control(record: Record) -> Iterator[Score]:
    """Whether a continuation is in its domain, and how fluent and varied it is."""
    for system, _ in (*record.systems("Control"), *record.systems("RealText")):
        yield Score(system, "", "accuracy", measures.accuracy(record, system))
        if fluency := measures.fluency(record, measures.kind_of(system), system):
            yield Score(system, "", "fluency", fluency)
        if system != "real":
            for n, value in enumerate(record.array("Control", system, "", "distinct").mean(0), 1):
                yield Score(system, "", f"distinct_{n}", value)
            yield Score(system, "", "rep4", ratio(record.array("Control", system, "", "rep4")))


def cost(record: Record) -> Iterator[Score]:
    """What each system's models have, and took, in all."""
    for system, _ in record.systems("CtrlTraining"):
        for metric, scale in (("steps", 1), ("parameters", 1e6)):
            total = record.array("CtrlTraining", system, "", metric).sum()
            yield Score(system, "", metric, total / record.seeds / scale)


def tuning(record: Record) -> Iterator[Score]:
    """The same for GPT-2, and what the tuning took."""
    yield from control(record)
    for system, _ in record.systems("Control"):
        yield Score(system, "", "among_all", measures.accuracy(record, system, "among_all"))
    for system, _ in record.systems("FineTuning"):
        yield Score(
            system, "", "training_seconds", record.array("FineTuning", system, "", "seconds").mean()
        )


def losses(record: Record) -> Iterator[Score]:
    """Held-out loss by position in the chunk, and its excess over that under the right code."""
    for code, chunks in record.data("Losses")[0].items():
        for first, last in POSITIONS:
            span, last = slice(first - 1, last), min(last, len(chunks[0]))
            name, own = (
                f"{first}–{last}" if first < last else str(first),
                measures.loss(record, code, span),
            )
            yield Score(code, name, "loss", own)
            if code != "right_code":
                yield Score(code, name, "excess", own - measures.loss(record, "right_code", span))


def ratings(record: Record) -> Iterator[Score]:
    """The per cent judged positive under each rating."""
    for system, by_stars in record.data("Ratings")[0].items():
        for stars in by_stars:
            yield Score(system, stars, "positive", percent(record, "Ratings", system, stars))


def addresses(record: Record) -> Iterator[Score]:
    """What the section and the date of an address each do."""
    for name in ("seen", "unseen"):
        yield Score(name, "", "section", percent(record, "Addresses", name, "right"))
        yield Score(name, "", "wrong_date", mean(record, "Addresses", name, "wrong_date"))


def tasks(record: Record) -> Iterator[Score]:
    """The task codes, alone and after a prose code."""
    for how in ("penalized", "sampled"):
        yield Score("questions", how, "brief", percent(record, "Tasks", f"{how}_brief"))
        yield Score("questions", how, "answer_f1", mean(record, "Tasks", f"{how}_f1"))
    yield Score("translation", "", "german", percent(record, "Tasks", "german"))
    yield Score("translation", "", "bleu", bleu.estimate(record.array("Tasks", "", "", "bleu")))
    yield Score("mixed", "", "german", percent(record, "Tasks", "mixed_german"))
    yield Score("mixed", "", "domain", percent(record, "Tasks", "mixed_domain"))


def penalty(record: Record) -> Iterator[Score]:
    """Repetition and fluency of our own model under each rule and theta."""
    for row in record.systems("Repetition"):
        if fluency := measures.fluency(record, "Repetition", *row):
            yield Score(*row, "rep4", measures.rep4(record, *row))
            yield Score(*row, "fluency", fluency)


def negative_logits(record: Record) -> Iterator[Score]:
    """Each rule at theta = 1.2: on our model, with its logits shifted, and on GPT-2."""
    for rule, setting in record.systems("Repetition"):
        elsewhere = setting[:1].isalpha()
        if elsewhere or setting == str(Penalty.theta) or (rule, setting) == ("greedy", ""):
            model = setting if elsewhere else "ours"
            yield Score(rule, model, "rep4", measures.rep4(record, rule, setting))
            if rule == "greedy":
                top = record.array("Repetition", rule, setting, "top_logit").mean()
                yield Score(rule, model, "top_logit", top)


def attribution(record: Record) -> Iterator[Score]:
    """How often Bayes' rule finds a text's own domain, under each prior."""
    for prior in ("uniform", "data_share"):
        yield Score(prior, "", "accuracy", measures.attributed(record, "passages", prior))
        yield Score(prior, "", "short_accuracy", measures.attributed(record, "short", prior))
        yield Score(prior, "", "to_largest", measures.to_largest(record, prior))


def _judged(record: Record) -> str:
    data = record.data("Control", *record.systems("Control")[0])[0]
    return (
        f"{len(data['asked'])} continuations, penalized greedy unless sampled, model-labelled by a "
        f"naive Bayes judge of {len(data['domains'])} domains"
    )


def _attributed(record: Record) -> str:
    data = record.data("Attribution")[0]
    return f"{len(data['true'])} held-out passages, ranked over {len(data['domains'])} domains"


def _fixed(
    name: str, experiment: str, scores: Callable[[Record], Iterator[Score]], method: str
) -> Table:
    return Table(name, experiment, scores, lambda _: method)


CONTROL = Table("control", "ctrl_control", control, _judged)
TUNING = Table("control", "ctrl_gpt2", tuning, _judged)
COST = _fixed("ctrl_cost", "ctrl_control", cost, "summed over a system's models")
LOSSES = _fixed("ctrl_losses", "ctrl_control", losses, "held-out chunks of the prose domains")
RATINGS = _fixed("ctrl_ratings", "ctrl_codes", ratings, "nucleus sampling; model-labelled")
ADDRESSES = _fixed("ctrl_addresses", "ctrl_codes", addresses, "nucleus sampling; model-labelled")
TASKS = _fixed("ctrl_tasks", "ctrl_codes", tasks, "held-out pairs; lower-cased sacreBLEU")
PENALTY = _fixed("penalty", "ctrl_penalty", penalty, "64 tokens after 6 words of a held-out text")
NEGATIVE_LOGITS = _fixed("ctrl_negative_logits", "ctrl_penalty", negative_logits, "theta = 1.2")
ATTRIBUTION = Table("attribution", "ctrl_attribution", attribution, _attributed)

ALL = [
    CONTROL,
    TUNING,
    COST,
    LOSSES,
    RATINGS,
    ADDRESSES,
    TASKS,
    PENALTY,
    NEGATIVE_LOGITS,
    ATTRIBUTION,
]
