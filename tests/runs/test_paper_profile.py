"""The `paper` profile, for two steps, on a few generated lines in place of each corpus.

GLAT and BLM also train at their real width and depth. Elsewhere the networks are cut to a few
features, and the scored samples to a few items. CTRL's real size is only counted.

Under torchrun, this file is the script: it cuts the profile down, and runs the command line.
"""

import json
import random
import re
import shutil
from dataclasses import replace

import pytest
import torch

from genpapers.backend import checkpoint, device
from genpapers.backend.device import Hardware
from genpapers.blm import profiles as blm
from genpapers.blm.model import BLM
from genpapers.cli import papers
from genpapers.cli.main import main
from genpapers.cli.papers import compute
from genpapers.ctrl import profiles as ctrl
from genpapers.datasets import grammar, parallel, supplied
from genpapers.datasets.coded import supplied as coded_files
from genpapers.datasets.registry import REGISTRY, find
from genpapers.decoding import profiles as decoding
from genpapers.decoding.recurrent import Shape
from genpapers.errors import UserError
from genpapers.files import ROOT
from genpapers.glat import profiles as glat
from genpapers.glat.methods import GLAT
from genpapers.models.causal import LanguageModel
from genpapers.runs import cache, records, scheduler
from genpapers.runs.job import with_needs
from genpapers.runs.pretrained import SUPPLIED
from genpapers.runs.vocabulary import Vocabulary
from helpers import TINY, save_gpt2
from helpers_torchrun import torchrun

TRIAL = {"profile": "paper", "training_steps": 2, "device": "cpu", "precision": "float32"}
FILES = [each.files for task in REGISTRY.values() for each in task.values()] + [SUPPLIED]
FOLDERS = {files.name: files for files in FILES if isinstance(files, supplied.Folder)}


def generated_files():
    """Return the lines of every text file that a user must supply."""
    rng, sentences = random.Random(0), iter(grammar.sample(4500, seed=5))

    def texts(count):
        return [next(sentences).text.lower() for _ in range(count)]

    files = {}
    for split, count in {"train": 40, "valid": 4, "test": 4}.items():
        pairs = [next(sentences) for _ in range(count)]
        files[f"wmt14/{split}.en"] = [pair.text for pair in pairs]
        files[f"wmt14/{split}.de"] = [pair.translations[0] for pair in pairs]
        files[f"cnn_dailymail/{split}.source"] = own = texts(count)
        files[f"cnn_dailymail/{split}.target"] = [" ".join(text.split()[-5:]) for text in own]
        for name in ("news_crawl/{}.txt", "wikitext103/wiki.{}.tokens", "yahoo_whole/{}.txt"):
            files[name.format(split)] = texts(count)
        files[f"phi/{split}.txt"] = ["".join(rng.choices("αβγδε ", k=40)) for _ in range(count)]
        for label, word in enumerate(("awful", "superb")):
            lines = [f"{word} , {text}" for text in texts(count)]
            files[f"yelp_whole/sentiment.{split.replace('valid', 'dev')}.{label}"] = lines
            files[f"yelp_whole/reference.{label}"] = [f"{line}\tnot {line}" for line in lines]
    files["webtext/webtext.test.jsonl"] = [json.dumps({"text": text}) for text in texts(9)]
    forms = {
        "Reviews": "Rating: {stars}.0 {} {}",
        "Links": "example.org/part{section} Date: 2000-0{stars} Title: {} Text: {}",
        "Questions": "Q: {} A: {}",
        "Translation": "English: {} German: {}",
        **dict.fromkeys(("Wikipedia", "Horror"), "{} {}"),
        **dict.fromkeys(("Science", "Politics", "Sports"), "Title: {} Text: {}"),
    }
    for code, form in forms.items():
        files[f"coded/{code}.txt"] = [
            form.format(*texts(2), stars=1 + row % 5, section=row % 2) for row in range(200)
        ]
    return files


def cut_down(setitem):
    """Replace each paper's set-up by one that a test can afford."""
    own = decoding.SETUPS["paper"]
    small = {
        decoding: {
            "translation": replace(own.translation, shape=Shape(8), vocabulary=400),
            "headlines": replace(own.headlines, shape=Shape(8)),
            "window": replace(own.window, width=8, classes=5),
            "prompts": replace(own.prompts, count=3, prompt_length=8, length=8, drifts=3),
        },
        glat: {"size": TINY, "vocabulary": 400, "timed_sentences": 2},
        ctrl: {
            "vocabulary": 600,
            "size": replace(TINY, decoder_layers=1),
            "schedule": replace(ctrl.SETUPS["paper"].schedule, batch_tokens=4 * 257, parts=2),
        },
        blm: {"orders": 1, "bert": None},
    }
    own, size = blm.SETUPS["paper"], replace(TINY, encoder_layers=2)
    small[blm]["language"] = (replace(own.language[0], size=size, scored=20),)
    for name in ("infilling", "restoration", "sentiment"):
        small[blm][name] = replace(getattr(own, name), size=size, scored=2)
    for module, changes in small.items():
        setitem(module.SETUPS, "paper", replace(module.SETUPS["paper"], **changes))


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("supplied corpora")
    for name, lines in generated_files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    save_gpt2(folder / "gpt2-large")
    return folder


@pytest.fixture
def small(filled, monkeypatch):
    monkeypatch.setenv(supplied.FOLDER, str(filled))
    cut_down(monkeypatch.setitem)


@pytest.fixture
def supply(tmp_path, monkeypatch):
    """Fill a corpus's files with one line, but for those that are given."""

    def write(name, **contents):
        (tmp_path / name).mkdir(exist_ok=True)
        for file in FOLDERS[name].files:
            (tmp_path / name / file).write_bytes(contents.get(file.replace(".", "_"), b"a b\n"))

    monkeypatch.setenv(supplied.FOLDER, str(tmp_path))
    return write


@pytest.mark.parametrize(
    ("name", "model", "score"),
    [
        ("decoding_setting", "greedy", "Translations"),
        ("decoding_layer_quality", "brown", "WindowScores"),
        ("decoding_pointer", "coverage", "Summaries"),
        ("decoding_degeneration", "nucleus", "Continuations"),
        ("glat_distillation", "glat_ctc", "Evaluation"),
        ("ctrl_attribution", "", "Attribution"),
        ("blm_perplexity", "blm", "Perplexity"),
        ("blm_infilling", "blm", "Infilling"),
        ("blm_restoration", "lblm", "Restoration"),
        ("blm_sentiment", "blm", "Transfer"),
    ],
)
def test_a_system_of_each_task_trains_for_two_steps_and_is_scored(small, name, model, score):
    [(paper, _)] = papers.by_experiment([name])
    plan = paper.experiments[name].plan(paper.check(TRIAL), Hardware(), True)
    scored = next(row.job for row in plan.rows if (row.system, row.job.kind) == (model, score))
    jobs, folder = with_needs([scored]), cache.default_folder()
    scheduler.compute_all(folder, jobs, Hardware(), processes=1)
    assert cache.load(folder, scored)["data"]
    assert {cache.load(folder, job)["data"]["steps"] for job in jobs if job.trains} <= {2}
    assert {type(files) for job in jobs for files in job.files()} == {supplied.Folder}


@pytest.mark.parametrize(
    ("name", "system", "millions"), [("glat_main", "glat", 44), ("blm_perplexity", "blm", 19)]
)
def test_the_profile_as_it_is_trains_for_two_steps(filled, monkeypatch, name, system, millions):
    """Only the vocabulary is small, since the text has few words."""
    monkeypatch.setenv(supplied.FOLDER, str(filled))
    [(paper, _)] = papers.by_experiment([name])
    hardware, folder = device.choose("cpu"), cache.default_folder()
    plan = paper.experiments[name].plan(paper.check(TRIAL), hardware, True)
    training = next(row.job for row in plan.rows if row.system == system and row.job.trains)
    scheduler.compute_all(folder, with_needs([training]), hardware, processes=1)
    data = cache.load(folder, training)["data"]
    assert (data["steps"], len(data["curve"])) == (2, 2)
    assert data["parameters"] > millions * 1e6
    shutil.rmtree(folder)


def test_an_experiment_under_torchrun_is_that_of_one_process(small, tmp_path, monkeypatch):
    options = [word for name, value in TRIAL.items() for word in ("-p", name, value)]
    two = torchrun(__file__, "experiment", "glat_distance", "--out", tmp_path / "two", *options)
    assert two.returncode == 0, two.stderr
    assert two.stdout == f"{records.path(tmp_path / 'two', 'glat_distance')}\n"
    assert two.stderr.count("Finished training") == 3
    shared = cache.default_folder()
    monkeypatch.setenv("GENPAPERS_CACHE", str(tmp_path / "alone"))
    [path] = compute(["glat_distance"], TRIAL | {"out": tmp_path / "one"}, jobs=1)
    assert "WMT14 English to German" in records.load(path).about
    models = [key for key, job in records.load(path).jobs.items() if job["kind"] == "Training"]
    for key in models:
        one, together = (
            checkpoint.load(folder / key / "model.safetensors")[0]
            for folder in (tmp_path / "alone", shared)
        )
        torch.testing.assert_close(
            one, together, rtol=0, atol=1e-8
        )  # still warming up: 1e-7 a step


def test_the_real_sizes_are_the_papers():
    def millions(model):
        return sum(weight.numel() for weight in model.parameters()) / 1e6

    translator, writer, filler = (module.SETUPS["paper"] for module in (glat, ctrl, blm))
    with torch.device("meta"):
        assert 1630 < millions(LanguageModel(writer.vocabulary, writer.size)) < 1640
        assert 60 < millions(GLAT.build(translator.vocabulary, translator.size)) < 66
        # Six layers of 4 d² for attention and 2 d f for the feed-forward part.
        encoder = BLM(10, filler.language[0].size).encoder
        assert millions(encoder) == pytest.approx(6 * (4 * 512**2 + 2 * 512 * 2048) / 1e6, rel=1e-3)
    assert writer.schedule.batch_tokens // (1 + writer.window) == 1024
    assert filler.language[0].text.corpus.name == "wikitext103"
    steps = torch.tensor([2000, 4000, 16_000])
    rates = translator.schedule.rate_at(steps / 300_000, translator.schedule.steps)
    assert rates.tolist() == pytest.approx([2.5e-4, 5e-4, 2.5e-4])


def test_every_missing_file_is_named_before_any_work_and_is_in_the_manual(supply, tmp_path):
    supply("wmt14")
    (tmp_path / "wmt14" / "test.de").unlink()
    with pytest.raises(UserError, match=r"wmt14/: test\.de;") as caught:
        list(compute([], {"profile": "paper", "out": tmp_path / "out"}, jobs=1))
    assert not (tmp_path / "cache").exists()
    manual = (ROOT / "docs" / "paper-profile.md").read_text("utf-8")
    for name, folder in FOLDERS.items():
        files = folder.files
        assert name == "wmt14" or f"{name}/: {', '.join(files)}" in str(caught.value)
        [row] = re.findall(rf"^\| `{name}/` \|.*", manual, re.MULTILINE)
        assert all(f"`{file}`" in row for file in files)


def test_any_folder_in_that_layout_is_a_dataset(supply, tmp_path):
    supply("wmt14", train_en=b"a dog\n", train_de=b"ein Hund\n")
    folder = (tmp_path / "wmt14").rename(tmp_path / "my pairs")
    data = parallel.data(folder, vocabulary=300)
    assert [data.tokenizer.decode(column) for column in data.train] == [["a dog"], ["ein Hund"]]
    (folder / "train.de").write_text("der Hund\n")
    assert find("translation", folder).load().train().targets == ["der Hund"]
    (folder / "test.de").unlink()
    with pytest.raises(UserError, match=r"needs these files too: test\.de"):
        parallel.data(folder)
    with pytest.raises(UserError, match="grammar, multi30k"):
        parallel.data("multi30")


def test_aligned_files_never_slip(supply):
    supply("wmt14", train_en=b"\xef\xbb\xbfa\rb\r\n\r\nc\xe2\x80\xa8d", train_de=b"A\n\nC\n\n\n")
    assert list(parallel.WMT14.load().training_pairs()) == [("a\rb", "A"), ("c\u2028d", "C")]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"train_en": b"a\nb\n"}, r"train.en has a line 2, and train.de ends before it"),
        ({"train_de": b"gro\xdf\n"}, r"Line 1 of .*train.de is not UTF-8"),
        ({"train_de": b"a\rb\r"}, r"train.de end in carriage returns"),
        ({"train_de": b"\n"}, r"train.de holds no text"),
        ({"test_en": b"a\nb\n", "test_de": b"\nB\n"}, r"test.de has a blank line opposite 'a'"),
    ],
)
def test_a_faulty_file_is_named(supply, contents, message):
    supply("wmt14", **contents)
    with pytest.raises(UserError, match=message):
        parallel.WMT14.load().train()


def test_unfit_pairs_are_counted_and_other_text_is_another_job(supply, tmp_path):
    supply("wmt14", train_en=b"a b\n\n" + b"a " * 251 + b"\nb\n", train_de=b"b a\nb\na\nb b\n")
    job = Vocabulary(parallel.WMT14, 300)
    cache.compute(tmp_path / "cache", job, "cpu")
    assert cache.load(tmp_path / "cache", job)["data"]["left_out"] == 2
    columns = map(job.load(tmp_path / "cache").decode, job.columns(tmp_path / "cache"))
    assert list(columns) == [["a b", "b"], ["b a", "b b"]]
    supply("wmt14")
    assert Vocabulary(parallel.WMT14, 300).key != job.key


def test_ctrl_trains_on_all_but_what_is_held_out(small, monkeypatch):
    monkeypatch.setattr(coded_files, "HELD_DOCUMENTS", 150)
    corpus = coded_files.read(coded_files.FILES)
    splits, layout = corpus.splits, corpus.layout
    for domain in ("Reviews", "Links"):
        trained = list(corpus.training_documents(domain))
        assert len(trained) > len(splits["train"][domain])
        assert not [d for d in splits["valid"][domain] + splits["test"][domain] if d in trained]
    assert not any(layout.withheld(d.facts["section"], d.facts["month"]) for d in trained)


if __name__ == "__main__":
    cut_down(dict.__setitem__)
    main()
