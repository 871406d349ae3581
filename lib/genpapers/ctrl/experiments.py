"""The CTRL experiments: which systems go into each table."""

from dataclasses import replace
from typing import Any

from genpapers.ctrl.jobs.attribution import Attribution, Ranking
from genpapers.ctrl.jobs.common import NO_PENALTY, SAMPLED, Writer
from genpapers.ctrl.jobs.control import Control, Losses, RealText
from genpapers.ctrl.jobs.repetition import Repetition
from genpapers.ctrl.jobs.secondary import Addresses, Formats, Ratings, Showcase, Tasks
from genpapers.ctrl.jobs.training import CtrlTraining, FineTuning
from genpapers.ctrl.model import Decoding, check_code
from genpapers.ctrl.penalty import RULES, Penalty
from genpapers.ctrl.profiles import SETUPS, Setup
from genpapers.runs.bench import Bench, Systems, experiment
from genpapers.runs.experiment import Paper
from genpapers.runs.parameters import File, ModelName, Phrase, Sweep
from genpapers.runs.pretrained import Pretrained

SHIFT = -60.0  # about where GPT-2's logits lie


class CtrlBench(Bench):
    """Makes one seed's models."""

    @property
    def setup(self) -> Setup:
        return SETUPS[self.parameters.profile.name]

    def train(
        self, name: str = "ctrl", only: str | None = None, coded: bool = True
    ) -> CtrlTraining:
        own = self.setup
        domains = (only,) if only else own.corpus.layout.domains
        schedule = self.schedule(own.schedule)
        if only and schedule.steps:  # its share of the steps, as an epoch of one domain would be
            schedule = schedule.shorter(len(own.corpus.layout.domains))
        run = self.run(name, schedule)
        return CtrlTraining(own.corpus, domains, own.window, coded, own.size, **run)

    def uncoded(self) -> CtrlTraining:
        return self.train("no_codes", coded=False)

    def gpt2(self) -> Pretrained | CtrlTraining:
        name = self.parameters.texts.get("gpt2") or self.setup.gpt2
        return Pretrained.named(name, self.hardware) if name else self.uncoded()

    def control(self, *writers: Writer, how: Decoding | None = None, **changes: Any) -> Control:
        corpus = self.setup.corpus
        job = Control(
            corpus, writers, corpus.layout.prose, how or Decoding(), self.seed, self.gpt2()
        )
        return replace(job, **changes)


def control(bench: CtrlBench) -> Systems:
    """Does a domain code steer? One model for each style has the same steps in all."""
    ctrl, corpus = bench.train(), bench.setup.corpus
    yield "ctrl", "", bench.control(ctrl)
    yield "no_codes", "", bench.control(bench.uncoded())
    if bench.whole:
        styles = {
            d: bench.train(f"the model of {d}", d, coded=False) for d in corpus.layout.domains
        }
        yield "per_style", "", bench.control(*map(styles.__getitem__, corpus.layout.prose))
        yield from (("per_style", "", style) for style in styles.values())
    yield "ctrl_sampled", "", bench.control(ctrl, how=SAMPLED)
    yield "ctrl_no_prompt", "", bench.control(ctrl, how=SAMPLED, prompted=False)
    for name, keeps in (("window_keeps_code", True), ("window_drops_code", False)):
        how, far = replace(SAMPLED, keeps_code=keeps), 2 * bench.setup.window
        yield name, "", bench.control(ctrl, how=how, skipped=far, prompts=16, reader=None)
    yield "real", "", RealText(corpus, bench.gpt2())
    yield "", "", Losses(ctrl, bench.uncoded())
    yield "ctrl", "", ctrl
    yield "no_codes", "", bench.uncoded()
    yield "", "", corpus


def codes(bench: CtrlBench) -> Systems:
    """The paper's Tables 1 to 5, and a measure for each."""
    ctrl, given, layout = bench.train(), bench.parameters.texts, bench.setup.corpus.layout
    own = None
    if given.keys() & {"code", "prompt"}:
        own = given.get("code", layout.domains[0]), given.get("prompt", "")
        check_code(own[0], layout.domains)
    if bench.first:
        yield "", "", Showcase(ctrl, own)
    for probe in (Ratings, Formats, Addresses, Tasks):
        yield "", "", probe(ctrl)


def penalty(bench: CtrlBench) -> Systems:
    """Each rule over theta on our model; then at 1.2, with its logits shifted, and on GPT-2."""
    corpus, ctrl, gpt2 = bench.setup.corpus, bench.train(), bench.gpt2()

    def ours(how: Decoding) -> Repetition:
        return Repetition(corpus, ctrl, how, 8, bench.seed, gpt2)

    yield "greedy", "", ours(Decoding(NO_PENALTY))
    yield "nucleus", "", ours(SAMPLED)
    yield "", "", Tasks(ctrl)  # for the answers with a penalty, and sampled
    for rule in RULES:
        for theta in sorted({*bench.sweep("thetas", (1.05, 1.1, 1.5)), Penalty.theta}):
            yield rule, str(theta), ours(Decoding(Penalty(rule, theta)))
    shift = 0.0 if isinstance(gpt2, Pretrained) else SHIFT
    for name, writer, how, each in (
        ("shifted", ctrl, Decoding(Penalty(shift=SHIFT)), 8),
        ("gpt2", gpt2, Decoding(Penalty(shift=shift)), 4),
        ("gpt2_sampled", gpt2, replace(SAMPLED, penalty=Penalty(shift=shift)), 4),
    ):
        for rule in ("greedy", *RULES):
            change: dict[str, Any] = {"rule": rule} if rule in RULES else {"theta": 1.0}
            own = replace(how, penalty=replace(how.penalty, **change))
            yield rule, name, Repetition(corpus, writer, own, each, bench.seed)


def attribution(bench: CtrlBench) -> Systems:
    """The paper's Table 6, and how often it is right."""
    yield "", "", Attribution(bench.train())
    if bench.first:
        yield "", "", Ranking(bench.train(), bench.parameters.texts.get("sentence"))


def gpt2(bench: CtrlBench) -> Systems:
    """Teaching two codes to a finished model."""
    own, start, pair = bench.setup, bench.gpt2(), bench.setup.corpus.layout.tuned
    writers: dict[str, Writer] = {"gpt2_untuned": start}
    for name, coded in (("gpt2_no_codes", False), ("gpt2_tuned", True)):
        run = bench.run(name, own.tuning)
        writers[name] = FineTuning(
            own.corpus, pair, own.window, coded, start, own.tuning_chunks, **run
        )
        yield name, "", writers[name]
    for name, writer in writers.items():
        yield name, "", bench.control(writer, domains=pair, reader=None)


def _about(bench: CtrlBench) -> str:
    own = bench.setup
    return (
        f"{own.corpus.layout.title}; width {own.size.width}, {own.size.decoder_layers} layers, "
        f"chunks of {own.window}; {bench.training(own.schedule)}; "
        f"the other model is {_other(bench)}"
    )


def _about_tuning(bench: CtrlBench) -> str:
    own = bench.setup
    return (
        f"{_other(bench)}; its top blocks tuned on {own.tuning_chunks:,} chunks of {own.window} "
        f"tokens each of {' and '.join(own.corpus.layout.tuned)}, in {bench.hardware.precision}"
    )


def _other(bench: CtrlBench) -> str:
    return other.title if isinstance(other := bench.gpt2(), Pretrained) else "ours without codes"


_EXPERIMENTS = [
    *(
        experiment(f"ctrl_{systems.__name__}", CtrlBench, systems, _about, headline=True)
        for systems in (codes, control, penalty, attribution)
    ),
    experiment("ctrl_gpt2", CtrlBench, gpt2, _about_tuning),
]
PAPER = Paper(
    name="ctrl",
    notebook="03_ctrl",
    experiments={each.name: each for each in _EXPERIMENTS},
    sweeps={
        "thetas": Sweep(float, 1, 100),
        "code": Phrase(),
        "prompt": Phrase(),
        "sentence": Phrase(),
        "gpt2": ModelName(),
        "own_coded": File(),
    },
)
