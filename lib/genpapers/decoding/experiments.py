"""The decoding experiments: which systems go into each table."""

import math
from dataclasses import replace
from typing import Any, get_args

from genpapers.datasets import monolingual, parallel
from genpapers.decoding.jobs.continuations import NUCLEUS, Continuations
from genpapers.decoding.jobs.layer_timing import WIDTH, LayerTiming
from genpapers.decoding.jobs.layers import Arrangement, Layer, WindowScores, WindowTraining
from genpapers.decoding.jobs.probes import Drift, Feedback
from genpapers.decoding.jobs.speculation import Identities, Speculating, SpeculationTiming
from genpapers.decoding.jobs.summaries import Headlines, Summaries, WriterTraining, Yardstick
from genpapers.decoding.jobs.translations import BeamTree, SearchTiming, Translations
from genpapers.decoding.jobs.translator import TranslatorTraining
from genpapers.decoding.jobs.writers import GrammarModel, Passages, Writer
from genpapers.decoding.profiles import SETUPS, Setup, Task
from genpapers.models.transformer import Size
from genpapers.runs.bench import Bench, Systems, experiment
from genpapers.runs.experiment import Paper
from genpapers.runs.parameters import File, ModelName, Sweep
from genpapers.runs.pretrained import Pretrained
from genpapers.runs.vocabulary import Vocabulary
from genpapers.search.strategy import Strategy
from genpapers.text import pretrained
from genpapers.training.loop import Schedule

GREEDY, PURE = Strategy(), Strategy(temperature=1.0)
MBR_SAMPLES = 32


class DecodingBench(Bench):
    """Makes one seed's models."""

    @property
    def setup(self) -> Setup:
        return SETUPS[self.parameters.profile.name]

    def translator(self, layer: Layer = "full", attends: bool = True) -> TranslatorTraining:
        task = self.setup.translation
        subwords = Vocabulary(task.corpus, task.vocabulary)
        classes = 2 * math.isqrt(task.vocabulary)
        name = f"the {'attention' if attends else 'fixed-context'} translator ({layer})"
        return TranslatorTraining(
            subwords, Arrangement(layer, task.corpus, classes, subwords), task.shape, attends,
            **self.run(name, self.schedule(task.schedule)),
        )  # fmt: skip

    def writer(self, published: str | None, width: int = 48) -> Writer:
        """Return a published GPT-2 or, for none, a model of the grammar that is `width` wide."""
        if published:
            return Pretrained.named(published, self.hardware)
        run = self.run(f"a language model of width {width}", self.schedule(Schedule(3, 1024, 2e-2)))
        size = Size(width, 2, 2 * width, encoder_layers=0, decoder_layers=width // 24)
        return GrammarModel(Vocabulary(parallel.GRAMMAR, 640), size, **run)

    @property
    def gpt2(self) -> str | None:
        return self.parameters.texts.get("gpt2") or self.setup.prompts.gpt2

    def passages(self, **changes: Any) -> Passages:
        own = self.setup.prompts
        whole = Passages(self.writer(self.gpt2), own.corpus, own.count, own.prompt, own.length)
        return replace(whole, **changes)

    def continued(self, strategy: Strategy | None) -> Continuations:
        seed = self.seed if strategy and strategy.samples else 0  # the seeds share what is certain
        return Continuations(self.passages(), strategy, seed)


def setting(bench: DecodingBench) -> Systems:
    """The opening table: one model, and five ways to decode with it."""
    model = bench.translator()
    yield "fixed_context", "", Translations(bench.translator(attends=False), GREEDY)
    yield "greedy", "", Translations(model, GREEDY)
    yield "beam", "5", Translations(model, Strategy(beam=5))
    yield "pure", "", Translations(model, PURE)
    yield "temperature", "0.5", Translations(model, Strategy(temperature=0.5))
    yield "top_k", "10", Translations(model, Strategy(top_k=10))


def beam(bench: DecodingBench) -> Systems:
    """Beam width with and without normalisation, n-gram blocking, and minimum Bayes risk."""
    model = bench.translator()
    systems = {
        (name, str(width)): Translations(model, Strategy(width, alpha) if width > 1 else GREEDY)
        for name, alpha in (("beam_raw", 0.0), ("beam", 1.0))
        for width in bench.sweep("beam_widths", bench.setup.beam_widths)
    }
    systems["beam_narrowing", "5"] = Translations(model, Strategy(beam=5, narrowing=True))
    systems["beam_blocked", "5"] = Translations(model, Strategy(beam=5, block=3))
    for name, sampler in (("mbr", PURE), ("mbr_epsilon", Strategy(epsilon=0.02))):
        systems[name, str(MBR_SAMPLES)] = Translations(model, sampler, MBR_SAMPLES)
    yield from ((*name, job) for name, job in systems.items())
    if bench.first:
        names = tuple(map(" ".join, systems))
        yield "", "", SearchTiming(names, tuple(systems.values()), 12, bench.machine)
        yield "", "", BeamTree(model)


def layer_time(bench: DecodingBench) -> Systems:
    """What each output layer costs as the vocabulary grows."""
    if bench.first:
        for size in bench.sweep("vocabularies", bench.setup.vocabularies):
            yield "", str(size), LayerTiming(size, bench.hardware, bench.machine)


def layer_quality(bench: DecodingBench) -> Systems:
    """Each output layer in the 5-gram model, and in the translator."""
    own = bench.setup.window
    for layer in get_args(Layer):
        arrangement = Arrangement(layer, own.corpus, own.classes)
        run = bench.run(f"the 5-gram model ({layer})", bench.schedule(own.schedule))
        model = WindowTraining(arrangement, own.width, **run)
        for job in (arrangement, model, WindowScores(model)):
            yield layer, "", job
        yield layer, "", Translations(bench.translator(layer), Strategy(beam=5))


def pointer(bench: DecodingBench) -> Systems:
    """See et al.'s Table 1. Coverage comes in a last, gentle phase, which every system gets."""
    own = bench.setup.headlines
    task, schedule = Headlines(own.corpus, own.vocabulary), bench.schedule(own.schedule)
    gentle = replace(schedule, epochs=1, steps=bench.setup.coverage_steps, rate=schedule.rate / 5)
    first = {}
    for name, points in (("attention", False), ("pointer", True)):
        first[name] = WriterTraining(task, own.shape, points, **bench.run(name, schedule))
        yield name, "", first[name]
    for name, earlier, covers, weight in (
        ("attention", first["attention"], False, 0.0),
        ("pointer", first["pointer"], False, 0.0),
        ("coverage_input", first["pointer"], True, 0.0),
        ("coverage", first["pointer"], True, 1.0),
    ):
        run = bench.run(f"{name}, last epoch", gentle)
        model = replace(earlier, earlier=earlier, covers=covers, coverage_weight=weight, **run)
        yield name, "", Summaries(model)
    yield "lead", "", Yardstick(task, lead=True)
    yield "human", "", Yardstick(task, lead=False)


def degeneration(bench: DecodingBench) -> Systems:
    """Holtzman et al.'s Table 1 and Figures 2, 4 and 5."""
    width = bench.setup.prompts.beam
    for name, value, strategy in (
        ("human", "", None),
        ("greedy", "", GREEDY),
        ("beam", width, Strategy(beam=width, alpha=0.0)),
        ("pure", "", PURE),
        ("temperature", 0.9, Strategy(temperature=0.9)),
        ("top_k", 40, Strategy(top_k=40)),
        ("top_k", 640, Strategy(top_k=640)),
        ("top_k_cold", 40, Strategy(top_k=40, temperature=0.7)),
        ("nucleus", NUCLEUS, Strategy(nucleus=NUCLEUS)),
    ):
        yield name, str(value), bench.continued(strategy)
    yield "", "", Feedback(bench.passages())


def tradeoff(bench: DecodingBench) -> Systems:
    """Their Figures 6, 8 and 9: each rule from cautious to bold. Then the later rules."""
    yield "human", "", bench.continued(None)
    yield "pure", "", bench.continued(PURE)
    values: dict[str, tuple] = {
        "temperature": bench.sweep("temperatures", (0.5, 0.7, 0.9)),
        "top_k": bench.sweep("top_ks", (5, 40, 640, 5000)),
        "nucleus": bench.sweep("top_ps", (0.5, 0.8, 0.9, NUCLEUS, 0.99)),
        "typical": (0.95,),
        "epsilon": (3e-4,),
        "eta": (3e-4,),
        "min_p": (0.01,),
    }
    for rule, own in values.items():
        for value in own:
            yield rule, str(value), bench.continued(Strategy(**{rule: value}))


def _drifted(bench: DecodingBench) -> Passages:
    return bench.passages(count=bench.setup.prompts.drifts, length=24)


def drift(bench: DecodingBench) -> Systems:
    """What one token from the tail does to the text after it."""
    passages = _drifted(bench)
    yield "nucleus_first", "", Drift(passages, "nucleus", bench.seed)
    yield "tail_first", "", Drift(passages, "tail", bench.seed)


def _speculated(bench: DecodingBench) -> Passages:
    """distilgpt2 is the draft, so it gives way to GPT-2 as the target."""
    target = pretrained.GPT2 if bench.gpt2 == pretrained.DISTILGPT2 else bench.gpt2
    return bench.passages(writer=bench.writer(target), count=16, length=32)


def speculative(bench: DecodingBench) -> Systems:
    """Two drafts for one target; and the identities between decoders."""
    passages = _speculated(bench)
    small = bench.writer(bench.gpt2 and pretrained.DISTILGPT2, width=24)
    systems = {
        (name, str(guesses)): Speculating(passages, draft, guesses, bench.seed)
        for name, draft in (("model_draft", small), ("bigram_draft", None))
        for guesses in (1, 3)
    }
    yield from ((*name, job) for name, job in systems.items())
    if bench.first:
        names, jobs = tuple(map(" ".join, systems)), tuple(systems.values())
        yield "", "", SpeculationTiming(names, jobs, bench.hardware, bench.machine)
        yield "", "", Identities(passages)


def _recurrent(bench: DecodingBench, title: str, task: Task) -> str:
    return f"{title}; LSTMs with states of {2 * task.shape.width}; {bench.training(task.schedule)}"


def _about_translation(bench: DecodingBench) -> str:
    task = bench.setup.translation
    return _recurrent(bench, parallel.TITLES[task.corpus], task)


def _about_layers(bench: DecodingBench) -> str:
    own = bench.setup.window
    return (
        f"{monolingual.TITLES[own.corpus]}; a 5-gram model of width {own.width}, {own.classes} "
        f"classes; {bench.training(own.schedule)}. BLEU, with a beam of 5: "
        f"{_about_translation(bench)}"
    )


def _about_headlines(bench: DecodingBench) -> str:
    task = bench.setup.headlines
    title = monolingual.TITLES.get(task.corpus, "AG News and BBC, description to headline")
    steps = bench.parameters.training_steps or bench.setup.coverage_steps
    gentle = f"{steps:,} gentle steps" if steps else "a gentle one"
    return _recurrent(bench, f"{title}; {task.vocabulary:,} words", task) + f", and {gentle}"


def _about(passages: Passages) -> str:
    return (
        f"{passages.writer.title} on {monolingual.TITLES[passages.corpus]}; {passages.count} "
        f"passages of {passages.length} tokens, after prompts of {passages.prompt}"
    )


_EXPERIMENTS = [
    experiment(f"decoding_{systems.__name__}", DecodingBench, systems, about, headline)
    for systems, about, headline in (
        (setting, _about_translation, True),
        (beam, _about_translation, True),
        (layer_time, lambda _: f"Zipf-distributed words; states of {WIDTH} features", True),
        (layer_quality, _about_layers, False),
        (pointer, _about_headlines, True),
        (drift, lambda bench: _about(_drifted(bench)), False),
        (degeneration, lambda bench: _about(bench.passages()), True),
        (tradeoff, lambda bench: _about(bench.passages()), False),
        (speculative, lambda bench: _about(_speculated(bench)), False),
    )
]
PAPER = Paper(
    name="decoding",
    notebook="01_decoding",
    experiments={each.name: each for each in _EXPERIMENTS},
    sweeps={
        "beam_widths": Sweep(int, 1, 100),
        "vocabularies": Sweep(int, 100, 500_000),
        "temperatures": Sweep(float, 0, 100),
        "top_ks": Sweep(int, 1, 1_000_000),
        "top_ps": Sweep(float, 0, 1),
        "gpt2": ModelName(),
        "own_text": File(),
    },
)
