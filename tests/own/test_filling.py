# ruff: noqa: RUF001 (the full-width marks are meant)

import json
import math
import re

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from genpapers import own
from genpapers.blm import search
from genpapers.blm.likelihood import Lattice
from genpapers.blm.model import BLM
from genpapers.datasets import grammar
from genpapers.errors import UserError
from genpapers.own.infiller import CountingBLM
from genpapers.own.template import OPEN, Template, fillers, pieces
from genpapers.own.units import Units, split
from genpapers.text.special import FIRST_WORD, UNK
from helpers import TINY, VOCABULARY, scramble


@pytest.fixture(scope="module")
def words(by_words):
    return own.Infiller(by_words)


@pytest.fixture(scope="module")
def letters(by_letters):
    return own.Infiller(by_letters)


UNSEEN = [sentence.text for sentence in grammar.sample(1540, seed=3)[1500:]]


def any_of(table):
    return "|".join(word for words in table.values() for word in words)


@pytest.mark.parametrize("blank", ["___", "[?]"])
def test_a_hidden_verb_becomes_a_verb(words, blank):
    lines = [re.sub(any_of(grammar.VERBS), blank, text) for text in UNSEEN]
    pairs = zip(words.fill(lines), lines, strict=True)
    right = sum(re.sub(any_of(grammar.VERBS), blank, text) == line for text, line in pairs)
    assert right >= 30


@pytest.mark.parametrize("blank", ["___", "?"])
def test_a_hidden_letter_is_restored(letters, blank):
    lines = [
        re.sub(any_of(grammar.VERBS), lambda v: v[0][:2] + blank + v[0][3:], t) for t in UNSEEN
    ]
    right = sum(map(str.__eq__, letters.fill(lines[:20]), UNSEEN))
    assert right >= 14


TYPED = st.sampled_from(
    ["the", "COOK", "Zu\u0308rich", "<pad>", "<unk>", "<blank>", "你好", "a_b", "(", "\t", "\u00a0"]
)


@settings(max_examples=25)
@given(st.lists(TYPED | st.sampled_from(["___", "_____", "???", "[?]"]), max_size=7))
def test_all_but_the_blanks_comes_back_as_typed(words, letters, parts):
    line = f" {'  '.join(parts)} "
    for model, characters in ((words, False), (letters, True)):
        blanks = [part for part in parts if part[0] in "_?["]
        pattern = "  ".join("(.+)" if part in blanks else re.escape(part) for part in parts)
        if characters:
            pattern = "  ".join(
                f"(.{{{part.count('?') or '1,'}}})" if part in blanks else re.escape(part)
                for part in parts
            )
        [best], [sample] = model.fill([line], 2), model.alternatives([line], samples=1)[0]
        for text in (best, sample.text):
            match = re.fullmatch(f" {pattern} ", text)
            assert match, text
            assert not re.search("[_?<]", "".join(match.groups()))
            if not characters:
                fewest = sum(blank.count("?") or 1 for blank in blanks)
                written = len(split(" ".join(match.groups()), characters))
                assert written >= fewest if "_" in "".join(blanks) else written == fewest


def blank_sizes(line, characters):
    """Return them for a model that has seen question marks, and see that the others agree."""
    seen, unseen = (
        [-entry for entry in Template.parse(line, units).entries if entry < 0]
        for units in (Units.learn([text], 10, characters) for text in ("a?", "a"))
    )
    assert seen == unseen
    return seen


@pytest.mark.parametrize("characters", [False, True])
@pytest.mark.parametrize(
    "line",
    [
        "What?!??", '"no"??', "'no'??", "“no”?? Why", "„nein“??", "« non »??", "(no)??", "50%??",
        "Wait...??", "Wait…??", "😀??", "Quoi\u00a0??", "Qui est-ce ? Un homme.", "Why? ",
        "Who is it? A man.", "Who is it?A man.", '"Who?" he said.', "(who?)", "¿Qué? No.",
        "真的吗??", "真的吗??我不信。", "真的吗?我不信", "真的？？我不信", "本当ですか??",
        "他说：“？？？”", "真的吗 ？？", "a_b _ __init__ __my_name__", f"What!{'?' * 50}",
    ],
)  # fmt: skip
def test_punctuation_is_no_blank(line, characters):
    assert blank_sizes(line, characters) == []


@pytest.mark.parametrize("characters", [False, True])
@pytest.mark.parametrize(
    ("line", "sizes"),
    [
        ("?? is it? The ??? ?", [2, 3]),
        ('(??) "??" “?? no” well-?? a,??,b', [2] * 5),
        ("我??你，他说“??”。我爱??。", [2] * 3),
        ("Is it ___?? Is it [?]? Is i[??]", [OPEN, 1, 2]),
        ("a __ b ＿＿＿ c walk__ 我__你＿他", [OPEN] * 5),
        ("a ？？ b ［？］ 我【？？】你[？]我爱？？？。", [2, 1, 2, 1, 3]),
    ],
)
def test_a_blank_is_found_however_it_is_typed(line, sizes, characters):
    assert blank_sizes(line, characters) == sizes


@pytest.mark.parametrize(
    ("line", "by_letter"),
    [
        ("Wh?t?? is ?t? No?", [1, 2, 1]),
        ("we'?? pay $??, 3.?? or 19?4", [2, 2, 2, 1]),
        ("wh__t", [OPEN]),
        ("我喜欢??", [2]),
    ],
)
def test_marks_inside_a_word_are_blanks_only_by_characters(line, by_letter):
    assert blank_sizes(line, characters=True) == by_letter
    assert blank_sizes(line, characters=False) == []


def test_fillers_are_spaced_as_the_training_text_is():
    text = "He said (twice): don't, 3.5 times. नमस्ते दुनिया"
    units = Units.learn([text], 100, characters=False)
    assert units.decode(units.encode(text)) == text
    chinese = Units.learn(["你好。你好。"], 100, characters=False)
    assert (
        Template.parse("你___你", chinese).spell([chinese.encode("好 。")], chinese) == "你好。你"
    )
    assert units.encode("HE Said Zebra") == [*units.encode("He said"), UNK]
    assert Template.parse("un___s", units).spell([units.encode("said")], units) == "un said s"


def test_n_best_are_different_and_sorted_and_samples_follow_the_seed(words):
    lines = ["the ___ hates the ___ in Oslo .", "No blank?", ""]
    best, *others = words.alternatives(lines, n_best=8)
    assert others == [[own.Filled(line, 0.0)] for line in lines[1:]]
    assert len({each.text for each in best}) == 8
    assert best == sorted(best, key=lambda each: -each.score)
    drawn = [words.alternatives(lines, samples=6, seed=seed) for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert list(words.stream(lines, samples=6)) == drawn[0]
    assert len({each.text for each in drawn[0][0]}) > 1


def test_a_line_longer_than_the_model_reads_is_filled_in_pieces(words):
    filler = "today the cook praises the good soups in Oslo . " * 60
    [fillings] = words.alternatives([f"the ___ {filler}the ___ {filler}".strip()], n_best=3)
    assert len({each.text for each in fillings}) == 3
    assert all(re.fullmatch(f"(the [^_]+ {filler}){{2}}", f"{each.text} ") for each in fillings)
    for line, message in [(f"___ {filler * 17}", "limit is 10,000"), ("?" * 41, "limit is 40")]:
        with pytest.raises(UserError, match=f"line 2: .*{message}"):
            words.fill(["", line])


@given(st.lists(st.sampled_from([7, 8, 9, -2, -OPEN]), max_size=60), st.integers(2, 12))
def test_pieces_hold_every_blank_once_and_in_order(entries, window):
    parts = pieces(entries, window)
    assert [e for part in parts for e in part if e < 0] == [e for e in entries if e < 0]
    assert all(len(part) <= window for part in parts)


def test_counting_changes_nothing_for_open_blanks():
    counting = scramble(CountingBLM(VOCABULARY, TINY))
    plain = BLM(VOCABULARY, TINY).eval()
    plain.load_state_dict(counting.state_dict())
    how = {"width": 4, "n_best": 4, "budget": 5}
    [ours] = search.fill(counting, [[9, -OPEN, 10, -OPEN]], **how)
    [theirs] = search.fill(plain, [[9, -1, 10, -1]], **how)
    assert [c.tokens for c in ours] == [c.tokens for c in theirs]
    assert [c.score for c in ours] == pytest.approx([c.score for c in theirs])


def test_a_gap_of_two_words_gets_the_best_pair_by_enumeration():
    model = scramble(CountingBLM(FIRST_WORD + 4, TINY))
    ids, scores = range(FIRST_WORD, FIRST_WORD + 4), {}
    for text in ((7, first, second, 8) for first in ids for second in ids):
        scores[text] = Lattice(model, torch.tensor(text), range(1, 3)).best_trajectory()
    [[best]] = search.fill(model, [[7, -2, 8]], width=32, budget=2)
    assert best.tokens == max(scores, key=scores.get)
    assert best.score == pytest.approx(max(scores.values()), abs=1e-4)


def test_blanks_that_touch_each_get_their_words_even_with_no_budget():
    model, template = scramble(CountingBLM(VOCABULARY, TINY)), [9, -OPEN, -3, -OPEN, 10, -2]
    for (canvas,) in search.fill(model, [template] * 20, seed=0, budget=0):
        assert list(map(len, fillers(template, canvas.tokens))) == [1, 3, 1, 2]
        assert math.isfinite(canvas.score)


def test_the_command_writes_a_line_for_a_line(by_words, words, tmp_path, command):
    lines = ["The ___ loves Zürich", "", "as\ttyped "]
    (tmp_path / "in").write_text("\r\n".join(lines), "utf-8-sig", newline="")
    assert command("fill", by_words, tmp_path / "in") == (0, words.fill(lines))
    fillings = words.alternatives(lines, n_best=2)
    as_json = command("fill", by_words, tmp_path / "in", "--n-best", 2, "--json")[1]
    assert [[own.Filled(**each) for each in json.loads(line)] for line in as_json] == fillings


@pytest.mark.parametrize("option", ["--n-best", "--samples"])
def test_each_filling_is_one_column_though_the_line_has_tabs(by_words, tmp_path, command, option):
    (tmp_path / "in").write_text("7\tthe ___ loves Oslo\nno\tblank\n")
    _, as_json = command("fill", by_words, tmp_path / "in", option, 2, "--json")
    _, lines = command("fill", by_words, tmp_path / "in", option, 2)
    texts = [each["text"] for each in json.loads(as_json[0])]
    assert [text[:6] for text in texts] == ["7\tthe "] * 2
    assert [line.split("\t") for line in lines] == [[f"7 {t[2:]}" for t in texts], ["no blank"]]
