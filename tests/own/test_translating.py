import contextlib
import json
import queue
import random
import shutil
import subprocess
import sys
import threading

import pytest

from genpapers import own
from genpapers.datasets import grammar
from genpapers.errors import UserError
from genpapers.own.lines import answer_lines
from genpapers.own.translator import METHODS
from genpapers.own.units import learn_subwords

ONCE = own.Options(size="tiny", device="cpu", epochs=1)
UNSEEN = grammar.sample(1540, seed=3)[1500:]


def test_a_moved_folder_translates_new_sentences_in_their_order(translator, tmp_path, monkeypatch):
    monkeypatch.setattr("genpapers.own.lines.BLOCK_LINES", 16)
    (tmp_path / "moved").mkdir()
    shutil.copy(translator / "model.safetensors", tmp_path / "moved")
    model = own.Translator(tmp_path / "moved")
    lines = ["", *(sentence.text for sentence in UNSEEN), " \u00a0"]
    first, *outputs, last = model.translate(lines)
    assert (first, last) == ("", "")
    pairs = zip(outputs, UNSEEN, strict=True)  # all but the town, which is slow to be learnt
    assert sum(o.split()[:-2] == s.translations[0].split()[:-2] for o, s in pairs) >= 30
    assert outputs[:5] == [model.translate([sentence.text])[0] for sentence in UNSEEN[:5]]
    assert model.report == json.loads((translator / "report.json").read_bytes())
    assert (model.report["examples"], model.report["held_out"]) == (1500, 75)
    assert model.report["validation"]["bleu"] > 60


@pytest.mark.parametrize("method", list(METHODS)[1:])
def test_every_method_trains_and_keeps_the_line_count(method, files, tmp_path, command):
    pair = ["--source", files / "few/en", "--target", files / "few/de"]
    settings = ["--method", method, "--size", "tiny", "--epochs", 1, "--out", tmp_path]
    assert command("train", "translator", *pair, *settings) == (0, [str(tmp_path)])
    (tmp_path / "in").write_bytes("the cook\r\n\r\n你好\u2028<pad>".encode())
    more = [] if "ctc" in method else ["--passes", 2, "--candidates", 3]
    status, lines = command("translate", tmp_path, tmp_path / "in", *more)
    assert (status, len(lines), lines[1]) == (0, 3, "")
    assert "--beam needs" in command("translate", tmp_path, tmp_path / "in", "--beam", 2)[0]


def test_a_table_gives_the_model_that_two_files_give(files, tmp_path):
    pair = files / "few/en", files / "few/de"
    rows = zip(*(own.read_lines(file) for file in pair), strict=True)
    table = tmp_path / "table"
    table.write_text("Pairs\nDE;EN\n" + "\n".join(f"{b};{a}" for a, b in rows), "utf-16")
    plain = own.train_translator(pair, tmp_path / "a", ONCE)
    options = own.Options(**vars(ONCE) | {"encoding": "utf-16"})
    saved = own.train_translator(table, tmp_path / "b", options, columns=("en", "de"))
    assert saved | {"seconds": 0} == plain | {"seconds": 0}


def test_pairs_that_cannot_be_learnt_are_counted_and_reported(files, tmp_path, messages):
    long = "soups " * 300
    for name, more in (("en", f"{long}\nthe\nthe\nin\n"), ("de", f"die\n{long}\n\n{'in ' * 9}\n")):
        (tmp_path / name).write_text((files / "few" / name).read_text("utf-8") + more, "utf-8")
    pair, valid = (tmp_path / "en", tmp_path / "de"), (files / "few/en", files / "few/de")
    report = own.train_translator(pair, tmp_path / "m", ONCE, method="ctc", valid=valid)
    assert report["held_out"] == 0
    assert report["skipped"] == {
        "an empty side": 1,
        "a side longer than 250 tokens": 2,
        "a target that is too long for CTC's slots": 1,
    }
    assert "Skipped 2 for a side longer than 250 tokens (the first: line 61)." in messages.messages


def test_a_wordy_target_language_is_not_cut_short(tmp_path):
    words = [f"{a}{b}" for a in "ab" for b in "cdefghijklmn"]
    (tmp_path / "a").write_text("\n".join(words[:2] * 100), "utf-8")
    (tmp_path / "b").write_text("\n".join([" ".join(words), words[0]] * 100), "utf-8")
    options = own.Options(size="tiny", device="cpu", epochs=8, batch_tokens=512)
    own.train_translator((tmp_path / "a", tmp_path / "b"), tmp_path / "m", options)
    [output] = own.Translator(tmp_path / "m").translate(["ac"])
    assert output == " ".join(words)  # 24 words, where twice the source and 10 is 16 tokens at most


def test_a_script_with_more_characters_than_the_vocabulary_has_a_token_for_each():
    rng, alphabet = random.Random(0), [chr(0x4E00 + n) for n in range(1500)]
    texts = ["".join(rng.choices(alphabet, k=3000)) for _ in range(10)]
    subwords = learn_subwords(texts, 1000)
    [ids] = subwords.encode([texts[0]])
    assert len(ids) <= 3010
    assert subwords.decode([ids]) == texts[:1]


@pytest.mark.parametrize("live", [False, True])
def test_an_over_long_line_is_refused_after_those_before_it(translator, live):
    lines = [UNSEEN[0].text, "", "soups " * 501, "never read"]
    stream = own.Translator(translator).stream(lines, name="my.txt", live=live)
    assert [bool(next(stream)), next(stream)] == [True, ""]
    with pytest.raises(UserError, match=r"my.txt, line 3: it has 501 tokens, and the limit is 500"):
        next(stream)


def test_lines_that_are_waiting_share_a_block_and_none_waits_for_the_next():
    waiting, blocks = queue.Queue(), []
    read = queue.Queue()

    def slowly():
        while (line := waiting.get(timeout=120)) is not None:
            yield line
            read.put(line)

    def answer(block):
        blocks.append(block)
        return block

    stream = answer_lines(slowly(), str.upper, answer, "", live=True)
    waiting.put("a")
    assert next(stream) == "A"
    for line in ("b", "c", "d", None):
        waiting.put(line)
    assert [read.get(timeout=120) for _ in range(4)] == list("abcd")
    assert list(stream) == list("BCD")
    assert blocks == [["A"], list("BCD")]


def test_no_line_is_tokenised_in_the_thread_that_reads_ahead():
    threads = answer_lines(["a", "b"], lambda _: threading.current_thread(), list, "", live=True)
    assert list(threads) == [threading.current_thread()] * 2


def test_a_closed_pipe_ends_the_command_quietly(translator):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    arguments = [sys.executable, "-m", "genpapers", "translate", translator, "--beam", "1"]
    with subprocess.Popen(arguments, bufsize=0, **pipes) as process:
        process.stdout.close()
        with contextlib.suppress(OSError):
            while True:
                process.stdin.write(f"{UNSEEN[0].text}\n".encode() * 100)
        assert (process.wait(), process.stderr.read()) == (1, b"")


def test_a_pipe_is_answered_line_by_line_in_utf8_and_a_mistake_is_one_line(translator, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    line = "thank you , the singer fears the beautiful songs in Bamuke ."
    [expected] = own.Translator(translator).translate([line])
    assert not expected.isascii()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    arguments = [sys.executable, "-m", "genpapers", "translate", translator]
    with subprocess.Popen(arguments, bufsize=0, **pipes) as process:
        for given, answer in ((line, expected), ("", "")):
            process.stdin.write(f"{given}\n".encode())
            assert process.stdout.readline().decode().rstrip() == answer
        process.stdin.write(b"caf\xe9\n")
        assert process.wait() == 1
        [message] = process.stderr.read().decode().splitlines()
    assert message.startswith("genpapers: standard input, line 3: this is not utf-8")
