"""The GLAT experiments: which systems go into each table."""

from dataclasses import replace
from typing import get_args

from genpapers.datasets import parallel
from genpapers.glat.glancing import Choice, Glancing
from genpapers.glat.jobs.blank_penalty import BlankPenalty
from genpapers.glat.jobs.distillation import Distillation
from genpapers.glat.jobs.evaluation import Evaluation
from genpapers.glat.jobs.timing import Timing
from genpapers.glat.jobs.traces import CANDIDATES, Traces
from genpapers.glat.jobs.training import Training
from genpapers.glat.methods import AT, CTC, GLAT, GLAT_CTC, MASK_PREDICT, NAT, Method
from genpapers.glat.profiles import SETUPS, Setup
from genpapers.glat.system import Decoding
from genpapers.runs.bench import Bench, Systems, experiment
from genpapers.runs.experiment import Paper
from genpapers.runs.parameters import File, Sweep
from genpapers.runs.vocabulary import Vocabulary

NPD = Decoding(candidates=CANDIDATES)


class GlatBench(Bench):
    """Makes one seed's jobs, all with the same data, size and training."""

    @property
    def setup(self) -> Setup:
        return SETUPS[self.parameters.profile.name]

    def train(self, name: str, method: Method) -> Training:
        setup = self.setup
        vocabulary = Vocabulary(setup.corpus, setup.vocabulary)
        return Training(
            vocabulary, method, setup.size, **self.run(name, self.schedule(setup.schedule))
        )

    def variant(self, name: str, glancing: Glancing) -> Training:
        """Train the one-pass model with another way to glance."""
        return self.train(name, replace(GLAT, glancing=glancing))

    def distil(self, name: str, method: Method) -> Training:
        """Train on the translations of this seed's AT model."""
        targets = Distillation(self.train("at", AT))
        return replace(self.train(f"{name}, distilled", method), targets=targets)


def evaluate(model: Training) -> Evaluation:
    """Decode in the model's own plain way, which for CTC includes its blank penalty."""
    penalty = BlankPenalty(model) if model.method.family == "ctc" else None
    return Evaluation(model, blank_penalty=penalty)


def main(bench: GlatBench) -> Systems:
    """The paper's Tables 1 and 2 and Figures 3 and 4."""
    at, nat, glat = bench.train("at", AT), bench.train("nat", NAT), bench.train("glat", GLAT)
    glat_ctc = bench.train("glat_ctc", GLAT_CTC)
    systems = {("at", ""): Evaluation(at)}
    for width in bench.sweep("beam_widths", (5,)):
        systems["at_beam", str(width)] = Evaluation(at, Decoding(beam=width))
    if bench.whole:
        # About as many weights: an encoder layer is smaller, so there is one more layer in all.
        layers = at.size.encoder_layers + at.size.decoder_layers
        size = replace(at.size, encoder_layers=layers, decoder_layers=1)
        systems["at_shallow", ""] = Evaluation(replace(at, size=size, name="at_shallow"))
        masked = bench.train("mask_predict", MASK_PREDICT)
        for passes in (1, 4, 10):
            systems["mask_predict", str(passes)] = Evaluation(masked, Decoding(passes=passes))
        systems["ctc", ""] = evaluate(bench.train("ctc", CTC))
    systems["nat", ""] = Evaluation(nat)
    systems["glat", ""] = Evaluation(glat)
    systems["glat_ctc", ""] = evaluate(glat_ctc)
    systems["glat_npd", ""] = Evaluation(glat, NPD, reranker=at)
    systems["glat_npd_self", ""] = Evaluation(glat, NPD)
    if bench.whole:
        for name, method in {"glat": GLAT, "glat_ctc": GLAT_CTC}.items():
            systems[f"{name}_distilled", ""] = evaluate(bench.distil(name, method))

    systems = {name: replace(job, in_full=True) for name, job in systems.items()}
    yield from ((*name, job) for name, job in systems.items())
    for (name, _), job in systems.items():  # diagnoses, which are no rows of the main table
        if name in ("nat", "glat"):
            yield name, "true_length", Evaluation(job.model, true_length=True)
        if job.blank_penalty:
            yield name, "no_penalty", Evaluation(job.model)
            yield name, "", job.blank_penalty
    for model in (glat, glat_ctc):
        yield model.name, "", model
    if bench.first:
        names = tuple(" ".join(name).strip() for name in systems)
        timed = bench.setup.timed_sentences
        yield "", "", Timing(names, tuple(systems.values()), timed, bench.machine)
        yield "", "", Traces(at, glat, BlankPenalty(glat_ctc))


def ratio(bench: GlatBench) -> Systems:
    """Tables 3 and 4: a count that follows the length, against one that follows the errors."""
    yield "fixed", "0.0", Evaluation(bench.train("nat", NAT))
    for fixed in filter(None, bench.sweep("ratios", (0.2, 0.4), (0.1, 0.2, 0.3, 0.4))):
        model = bench.variant(f"fixed {fixed}", Glancing(fixed, fixed, "length"))
        yield "fixed", str(fixed), Evaluation(model)
    for end in bench.sweep("final_ratios", (0.1,), (0.0, 0.1, 0.2, 0.3)):
        model = bench.variant(f"decreasing {end}", Glancing(0.5, end, "length"))
        yield "decreasing", str(end), Evaluation(model)
    for end in (0.3, 0.5) if bench.whole else (0.3,):
        model = bench.variant("glat" if end == 0.3 else f"adaptive {end}", Glancing(0.5, end))
        yield "adaptive", str(end), Evaluation(model)
        yield "adaptive", str(end), model


def selection(bench: GlatBench) -> Systems:
    """Table 5: which slots are shown."""
    for choice in get_args(Choice):
        yield from _with_npd(bench, choice, Glancing(choice=choice))


def distance(bench: GlatBench) -> Systems:
    """Table 6: how the first pass's errors are counted."""
    yield from _with_npd(bench, "hamming", Glancing())
    yield from _with_npd(bench, "levenshtein", Glancing(count="levenshtein"))


def masking(bench: GlatBench) -> Systems:
    """Table 7: each of Mask-Predict's two differences from GLAT, alone."""
    for name, method in {
        "nat": NAT,
        "uniform_count": replace(GLAT, glancing=Glancing(count="uniform")),
        "mask_inputs": replace(GLAT, inputs="mask"),
        "glat": GLAT,
    }.items():
        yield name, "", Evaluation(bench.train(name, method))


def copying(bench: GlatBench) -> Systems:
    """What the decoder reads. "embedding" tells apart what is copied from how it is copied."""
    for inputs in ("uniform", "soft", "embedding", "attention"):
        model = bench.train(f"{inputs} copy", replace(GLAT, inputs=inputs))
        yield f"{inputs}_copy", "", Evaluation(model)


def distillation(bench: GlatBench) -> Systems:
    """Human targets against the AT model's."""
    yield "at", "raw", evaluate(bench.train("at", AT))
    for name, method in {"nat": NAT, "glat": GLAT, "glat_ctc": GLAT_CTC}.items():
        yield name, "raw", evaluate(bench.train(name, method))
        yield name, "distilled", evaluate(bench.distil(name, method))


def passes(bench: GlatBench) -> Systems:
    """Figure 5: more than one decoding pass."""
    at, glat = bench.train("at", AT), bench.train("glat", GLAT)
    for name, model, how, reranker in (
        ("mask_predict", bench.train("mask_predict", MASK_PREDICT), Decoding(), None),
        ("glat", glat, Decoding(), None),
        ("glat_npd", glat, NPD, at),
    ):
        for count in (1, 2, 4, 8, 10):
            yield name, str(count), Evaluation(model, replace(how, passes=count), reranker)


def _with_npd(bench: GlatBench, name: str, glancing: Glancing) -> Systems:
    model = bench.variant(name, glancing)
    yield name, "", Evaluation(model)
    yield name, "npd", Evaluation(model, NPD, reranker=bench.train("at", AT))


def _about(bench: GlatBench) -> str:
    setup, size = bench.setup, bench.setup.size
    return (
        f"{parallel.TITLES[setup.corpus]}; width {size.width}, {size.encoder_layers} + "
        f"{size.decoder_layers} layers; {bench.training(setup.schedule)}"
    )


_EXPERIMENTS = [
    experiment(f"glat_{systems.__name__}", GlatBench, systems, _about, systems in (main, ratio))
    for systems in (main, ratio, selection, distance, masking, copying, distillation, passes)
]
PAPER = Paper(
    name="glat",
    notebook="02_glat",
    experiments={each.name: each for each in _EXPERIMENTS},
    sweeps={
        "ratios": Sweep(float, 0, 1),
        "final_ratios": Sweep(float, 0, 1),
        "beam_widths": Sweep(int, 1, 100),
        "own_source": File(),
        "own_target": File(),
    },
)
