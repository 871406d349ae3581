"""The views to play with, on the demo's models after one epoch."""

import html
import itertools
import logging
import re
import sys
import threading
from unittest.mock import Mock

import ipywidgets
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tqdm import tqdm

from genpapers.blm import search
from genpapers.blm import views as blm
from genpapers.blm.model import BLM
from genpapers.cli.papers import by_notebook
from genpapers.ctrl import penalty
from genpapers.ctrl import views as ctrl
from genpapers.ctrl.profiles import SETUPS
from genpapers.decoding import views as decoding
from genpapers.decoding.system import start
from genpapers.glat import views as glat
from genpapers.messages import show_messages
from genpapers.report import controls, front_end, play, views
from genpapers.report.controls import Slider, Text, View
from genpapers.report.views import before_and_after
from genpapers.runs import cache, scheduler
from genpapers.runs.job import with_needs
from genpapers.runs.run import Run
from genpapers.search.beam import beam_search
from helpers import TINY, VOCABULARY, scramble

PLAYGROUNDS = {
    "beam": ("decoding", decoding.BEAM),
    "next_token": ("decoding", decoding.next_token(penalty.by_length)),
    "glancing": ("glat", glat.GLANCING),
    "steering": ("ctrl", ctrl.STEERING),
    "penalties": ("ctrl", ctrl.PENALTIES),
    "canvas": ("blm", blm.CANVAS),
}
OUR_TAGS = {"div", "p", "small", "span", "table", "tr", "th", "td"}


def run_of(name, folder, **given):
    [paper] = by_notebook([PLAYGROUNDS[name][0]])
    run = Run(paper, paper.check({"out": folder / "out", **given}))
    run.cache = folder / "cache"
    return run


def trained(name, folder, epochs=1):
    run = run_of(name, folder, epochs=epochs)
    job = PLAYGROUNDS[name][1].recipe(run.parameters, run.hardware)
    scheduler.compute_all(run.cache, with_needs([job]), run.hardware, 1)
    return job, run.cache


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("play")


@pytest.fixture(scope="module")
def opened(folder):
    return {name: own.open(*trained(name, folder)) for name, (_, own) in PLAYGROUNDS.items()}


@pytest.fixture
def shown(monkeypatch):
    found = []
    monkeypatch.setattr(play, "display", found.append)
    return found


def text(frame):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", frame)).split())


def typed(view):
    return next(name for name, control in view.controls.items() if isinstance(control, Text))


@pytest.mark.parametrize("name", PLAYGROUNDS)
def test_a_view_flags_the_unknown_words_and_keeps_them_text(opened, name):
    view = opened[name]
    assert "never read" not in (first := view.frames()[-1])
    assert "does not know" not in first
    frames = view.frames(**{typed(view): "the cook <script>zebra</script> ___"})
    assert set(re.findall(r"</?(\w+)", "".join(frames))) <= OUR_TAGS
    flagged = text(frames[-1].partition("</p>")[0]).rpartition(": ")[2].split(", ")
    assert "zebra" in flagged
    assert "cook" not in flagged


@pytest.mark.parametrize("name", PLAYGROUNDS)
@settings(max_examples=12)
@given(data=st.data())
def test_any_values_give_a_picture_and_leave_the_random_numbers_alone(opened, name, data):
    pieces = st.sampled_from(["the cook", "___", " ", "<pad>", "Title:", "¶", "$"]) | st.text(
        max_size=3
    )
    view, state = opened[name], torch.get_rng_state()
    values = {
        key: data.draw(
            st.lists(pieces, max_size=4).map("".join)
            if isinstance(control, Text)
            else st.sampled_from(control.options)
        )
        for key, control in view.controls.items()
    }
    frames = view.frames(**values)
    assert all(map(text, frames))
    assert not re.search(r"\bnan\b", text(frames[-1]))
    assert set(re.findall(r"</?(\w+)", "".join(frames))) <= OUR_TAGS
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", PLAYGROUNDS)
def test_the_longest_text_is_drawn_and_a_longer_one_refused(opened, name):
    view = opened[name]
    longest = "___ " + "é" * (controls.LONGEST_TEXT // 2 - 2)
    assert "at most" not in view.frames(**{typed(view): longest})[-1]
    assert "400 bytes at most" in view.frames(**{typed(view): longest + "a"})[-1]


@pytest.mark.parametrize(("width", "alpha"), [(1, 1.0), (3, 0.0), (5, 1.0)])
def test_the_beams_steps_end_in_the_librarys_result(folder, width, alpha):
    job, where = trained("beam", folder)
    model, [source] = job.load(where), job.vocabulary.load(where).encode(["the fan in Bamuke ."])
    steps = list(decoding.beam_steps(model, source, width, alpha))
    with torch.inference_mode():
        [expected] = beam_search(*start(model, [source]), width=width, alpha=alpha, n_best=width)
    assert [h.tokens for h in steps[-1].finished] == [h.tokens for h in expected]
    assert [h.score for h in steps[-1].finished] == pytest.approx([h.score for h in expected], 1e-4)
    for step, following in itertools.pairwise(steps):
        live = [prefix for prefix, _, fate in step.candidates if fate == "goes on"]
        assert len(live) == width
        assert all(prefix[:-1] in live for prefix, _, _ in following.candidates)


def test_each_dial_reaches_the_distribution(opened):
    def left(**values):
        frame = text(opened["next_token"].frames(**{"p": 1.0} | values)[0])
        return re.search(r"(\d+) of \d+ tokens are left.* to ([\d.]+) nats", frame).groups()

    assert left(k=3)[0] == "3"
    assert left(t=0.0) == left(p=0.0) == ("1", "0.00")
    assert float(left(t=0.5)[1]) < float(left()[1]) < float(left(t=2.0)[1])
    assert left(prompt="the cook loves", theta=2.0) != left(prompt="the cook loves")


def test_the_bars_are_the_two_distributions():
    before = torch.tensor([0.5, 0.3, *[0.2 / 20] * 20]).log()
    after = before.masked_fill(torch.arange(22) > 1, -torch.inf)
    found = text(before_and_after(before, after, "t{}".format, earlier=[]))
    assert "t0 50.0% 62.5% t1 30.0% 37.5%" in found
    assert "all others 10.0% 0 2 of 22 tokens are left" in found


def test_the_glanced_count_follows_lambda(opened):
    for ratio in (0.0, 0.35, 1.0):
        [frame] = opened["glancing"].frames(ratio=ratio)
        wrong = int(re.search(r"d = (\d+)", frame)[1])
        assert wrong > 2
        assert frame.count("no loss") == int(ratio * wrong)


def test_a_view_on_the_cpu_leaves_an_unusable_card_alone(opened, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", Mock(side_effect=RuntimeError("old driver")))
    assert "second pass" in opened["glancing"].frames()[0]


def test_only_the_shift_proof_penalties_ignore_a_shift(opened):
    def bars(rule, shift):
        return re.findall(r"[\d.]+%", opened["penalties"].frames(rule=rule, shift=shift)[0])

    unmoved = [rule for rule in penalty.RULES if bars(rule, 0) == bars(rule, -20)]
    assert unmoved == ["log_softmax", "by_length"]


def test_the_code_steers_what_is_written(opened):
    def written(code):
        return text(opened["steering"].frames(code=code, prompt="")[0]).removeprefix(code)

    assert written("Questions") != written("Translation")


def test_a_canvas_keeps_the_given_words_as_typed(opened):
    frames = opened["canvas"].frames(canvas="THE Zebra ___ the ___.", budget=1)
    assert len(frames) == 2
    assert "reads each as <unk>: Zebra before" in text(frames[0])
    assert re.search(r"after: THE Zebra [^_ ]+ the [^_ ]+ \. where", text(frames[-1]))
    assert "1 to 12 blanks" in opened["canvas"].frames(canvas="no blank")[0]


def test_an_action_is_told_from_its_twin_by_its_score():
    model = scramble(BLM(VOCABULARY, TINY))
    before = search.Canvas.start([-1, 9, -1])
    for place in (0, 2):  # "___ 9 ___" at either blank gives the same canvas
        hidden = torch.tensor(
            [[True] * 3 + [False, True] if place == 0 else [True, False] + [True] * 3]
        )
        scored = torch.arange(5)[None] == place + 1
        score = model.action_log_probs(torch.full((1, 5), 9), hidden, scored).sum().item()
        action = blm.action_between(model, before, before.write(place, 9, 1, 1, score))
        assert (action.position, action.word, action.split) == (place, 9, 3)
        assert action.log_probability == pytest.approx(score, abs=1e-4)


def test_the_best_model_is_the_largest_profiles_longest_training(tmp_path, monkeypatch):
    monkeypatch.setitem(SETUPS, "quick", SETUPS["demo"])
    jobs = [trained("steering", tmp_path, epochs)[0] for epochs in (1, 2)]
    reader = run_of("steering", tmp_path, profile="reference")

    def found():
        return [(m.profile, m.job) for m in play.best_first(ctrl.STEERING.recipe, reader)]

    assert found() == [(profile, job) for profile in ("quick", "demo") for job in jobs[::-1]]
    (jobs[1].folder(reader.cache) / "model.safetensors").write_bytes(b"damaged")
    assert found()[0] == ("quick", jobs[0])


def test_a_run_without_a_reader_gets_a_still_of_its_own_model_only(folder, opened, shown):
    for given_ in ({"epochs": 1}, {"profile": "reference"}):
        play.show(glat.GLANCING, run_of("glancing", folder, **given_))
    still, committed = (text(page.data) for page in shown)
    assert still.startswith("Model: GLAT, for the built-in grammar (profile demo;")
    assert "second pass" in still
    assert committed == play.WITH_A_KERNEL


def test_a_view_makes_the_model_that_a_later_cell_would(tmp_path, shown):
    play.show(ctrl.STEERING, run_of("steering", tmp_path, epochs=1))
    assert "Model: CTRL" in shown[0].data


def test_a_reader_with_no_model_is_offered_one(tmp_path, shown, monkeypatch):
    monkeypatch.setattr(front_end, "is_live", lambda: True)
    reader = run_of("next_token", tmp_path, profile="reference")
    play.show(PLAYGROUNDS["next_token"][1], reader)
    [box] = shown
    assert not list(reader.cache.glob(f"*/{cache.RESULT}"))
    box.children[1].click()
    about, panel = box.children
    assert "profile demo" in about.value
    assert "after the rules" in panel.children[-1].value

    next(reader.cache.glob("vocabulary-*/subwords.model")).unlink()
    play.show(PLAYGROUNDS["next_token"][1], reader)
    assert "The demo model cannot be used" in shown[1].children[0].value


def test_a_panel_follows_its_controls_but_waits_for_a_running_cell():
    view = View(
        "", {"n": Slider("n", 3, range(1, 5))}, lambda n: [f"{i}/{n}" for i in range(n)], "i"
    )
    inputs, steps, picture = controls.panel(view).children
    [slider], [step, player] = inputs.children, steps.children
    assert isinstance(slider, ipywidgets.SelectionSlider)
    player.value = 3
    assert text(picture.value) == "2/3"
    with front_end.COMPUTING:
        (moving := threading.Thread(target=setattr, args=(slider, "value", 2))).start()
        while "Waiting" not in picture.value:
            assert moving.is_alive()
    moving.join()
    assert (text(picture.value), step.max) == ("1/2", 2)


def test_progress_passes_and_a_warning_stays(monkeypatch, capsys):
    lines = []
    output = type("Output", (), {"update": lambda _, page: lines.append(text(page.data or ""))})
    monkeypatch.setattr(front_end, "is_live", lambda: True)
    monkeypatch.setattr(front_end, "display", lambda *_, **__: output())
    log = logging.getLogger("genpapers")
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(log, name, getattr(log, name))
    show_messages()
    with front_end.computing():
        list(tqdm(range(3), "training", leave=False, disable=False))
        log.info("finished")
        log.warning("damaged")
        print("a library's warning", file=sys.stderr)
    assert lines[0].startswith("training")
    assert lines[-2:] == ["finished", ""]
    assert capsys.readouterr().err == "damaged\na library's warning\n"


def test_long_rows_break_into_lines_that_stay_aligned():
    tokens = [f"token{index}" for index in range(40)]
    tables = views.aligned([("a", tokens), ("b", tokens)]).split("</table>")[:-1]
    rows = [text(table).removeprefix("a ").split(" b ") for table in tables]
    assert len(rows) > 2
    assert all(first == second for first, second in rows)
    assert " ".join(first for first, _ in rows).split() == tokens
