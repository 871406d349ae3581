"""Files of the built-in grammar, and a tiny model of each kind, trained once."""

import csv
import logging
import sys

import pytest

from genpapers import own
from genpapers.cli.main import main
from genpapers.datasets import grammar

TINY = own.Options(size="tiny", device="cpu", precision="float32", epochs=3)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """`en`, `de` and `coded.csv` have 1,500 examples; the same names under `few` have 60."""
    folder, sentences = tmp_path_factory.mktemp("my files"), grammar.sample(1500, seed=3)
    for place, chosen in ((folder, sentences), (folder / "few", sentences[:60])):
        place.mkdir(exist_ok=True)
        (place / "en").write_text("".join(f"{s.text}\n" for s in chosen), "utf-8")
        (place / "de").write_text("".join(f"{s.translations[0]}\n" for s in chosen), "utf-8")
        with (place / "coded.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("code", "text"), *((s.topic, s.text) for s in chosen)])
    return folder


@pytest.fixture(scope="session")
def translator(files):
    own.train_translator((files / "en", files / "de"), files / "translator", TINY)
    return files / "translator"


@pytest.fixture(scope="session")
def by_words(files):
    own.train_infiller(files / "en", files / "words", TINY)
    return files / "words"


@pytest.fixture(scope="session")
def by_letters(files):
    options = own.Options(
        size="tiny", device="cpu", precision="float32", epochs=2, batch_tokens=768
    )
    own.train_infiller(files / "en", files / "letters", options, characters=True)
    return files / "letters"


@pytest.fixture(scope="session")
def writer(files):
    own.train_ctrl(files / "coded.csv", files / "writer", TINY)
    return files / "writer"


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `genpapers` in this process; return its exit status or error, and its lines."""
    monkeypatch.setattr("genpapers.cli.main.show_messages", lambda: None)
    monkeypatch.setenv("TQDM_DISABLE", "1")

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["genpapers", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out.split("\n")[:-1]

    return command


@pytest.fixture
def messages(caplog, monkeypatch):
    """The package's log, even if an earlier test has sent it to stderr alone."""
    monkeypatch.setattr(logging.getLogger("genpapers"), "propagate", True)
    caplog.set_level(logging.INFO, "genpapers")
    return caplog
