import itertools
import math
import shutil
from collections import Counter

import pytest
import tokenizers
import transformers
from hypothesis import given
from hypothesis import strategies as st

from genpapers import own
from genpapers.backend import checkpoint
from genpapers.ctrl.penalty import RULES, Penalty
from genpapers.datasets import grammar
from genpapers.errors import UserError
from genpapers.own.writer import Chunks
from genpapers.search.strategy import RESHAPING, Strategy

ONCE = own.Options(size="tiny", device="cpu", epochs=1)


@pytest.fixture(scope="module")
def model(writer):
    return own.Writer(writer)


def topics(text):
    return {topic for topic, own in grammar.OBJECTS.items() if set(own) & set(text.split())}


def test_the_code_sets_the_topic_and_a_code_word_in_a_prompt_is_text(model):
    assert model.codes == ("food", "music", "sport")
    for code in model.codes:
        texts = model.generate(code, samples=40)
        assert sum(topics(text) == {code} for text in texts) >= 30
        assert sum(text.endswith(" .") for text in texts) >= 30
    [text] = model.generate("food", "music <pad> </s> Zu\u0308rich\tQ:", tokens=3)
    assert text.startswith("music <pad> </s> Zürich Q:")


@pytest.mark.parametrize(
    "strategy",
    [Strategy(temperature=0), Strategy(top_k=1), Strategy(nucleus=0), Strategy(min_p=1)],
)
def test_a_rule_that_leaves_one_token_is_greedy_also_past_the_window(model, strategy):
    how = {"tokens": 80, "keep_going": True}
    [greedy] = model.generate("food", "today", **how)
    assert greedy.count("¶") >= 3
    assert model.generate("food", "today", strategy=strategy, **how) == [greedy]


def test_speculation_writes_what_the_model_alone_would(model, files, tmp_path, messages):
    own.train_ctrl(
        files / "coded.csv", tmp_path, own.Options(**vars(ONCE) | {"batch_tokens": 4000})
    )
    how = {"tokens": 80, "keep_going": True, "strategy": Strategy(top_k=1)}
    draft = own.Writer(tmp_path)
    assert model.generate("music", draft=draft, **how) == model.generate("music", **how)
    accepted, drafted = messages.records[-1].args
    assert 0 < accepted < drafted
    assert model.generate("music", draft=draft)[0].endswith(" .")


def test_bans_and_blocks_hold(model):
    common = Counter(" ".join(model.generate("food", samples=30)).split())
    assert min(common["cook"], common["waitress"]) > 0
    texts = model.generate("food", samples=30, banned=["cook", "the waitress"])
    assert not any("cook" in text or "the waitress" in text for text in texts)
    how = {"tokens": 60, "keep_going": True, "penalty": Penalty(theta=1)}
    for block, repeats in ((None, True), (2, False)):
        [text] = model.generate("food", strategy=Strategy(block=block), **how)
        pairs = list(itertools.pairwise(text.split()))
        assert (len(set(pairs)) < len(pairs)) == repeats


def test_every_decoder_and_rule_is_an_option(writer, model, command):
    def both(options, **how):
        fixed = ["--code", "sport", "--prompt", "today", "--tokens", 30, "--keep-going"]
        status, lines = command("generate", writer, *fixed, *options)
        assert (status, lines) == (0, model.generate("sport", "today", 30, keep_going=True, **how))
        return lines[0]

    greedy = both([])
    for name, value in zip(RESHAPING, (1.5, 5, 0.9, 0.1, 0.9, 0.01, 0.01), strict=True):
        option = f"--{name.replace('_', '-')}"
        assert both([option, value], strategy=Strategy(**{name: value})) != greedy
    for name, rule in RULES.items():
        both(["--penalty", name, "--theta", 3], penalty=Penalty(rule, 3))
    both(["--beam", 4, "--alpha", 0.5, "--narrowing"], strategy=Strategy(4, 0.5, narrowing=True))
    both(["--block", 1, "--ban", "the"], strategy=Strategy(block=1), banned=["the"])
    assert both(["--samples", 2, "--seed", 5], samples=2, seed=5) != both(["--mbr", 4], mbr=4)
    both(["--draft", writer], draft=model)
    assert command("generate", writer)[1] == [f"{c}\t{model.generate(c)[0]}" for c in model.codes]


@given(st.lists(st.integers(1, 20), min_size=1, max_size=8), st.integers(2, 9))
def test_chunks_are_whole_and_leave_no_token_out(lengths, window):
    counter, chunks = itertools.count(1), Chunks(window, end=0)
    texts = [list(itertools.islice(counter, length)) for length in lengths]
    rows = [*(chunk for text in texts for chunk in chunks.add(text)), *chunks.rest()]
    assert {len(chunk) for chunk in rows} == {window}
    assert set().union(*rows) - {0} == set(range(1, sum(lengths) + 1))
    stream = [0, *(token for text in texts for token in (*text, 0)), 1]
    neighbours = set(itertools.pairwise(stream))
    assert all(neighbours.issuperset(itertools.pairwise(chunk)) for chunk in rows)


def test_an_unknown_penalty_is_refused_with_the_known_ones(writer, command):
    error, lines = command("generate", writer, "--penalty", "hf")
    assert "--penalty cannot be 'hf'. Choose from: paper, sign_aware" in error
    assert not lines


def test_gpt2_is_tuned_on_folders_and_then_needs_none_of_its_files(files, tmp_path, command):
    start, lines = tmp_path / "start", list(own.read_lines(files / "few/en"))
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(lines, 320, show_progress=False, special_tokens=["<|endoftext|>"])
    sizes = {"n_positions": 32, "n_embd": 16, "n_layer": 3, "n_head": 2}
    config = transformers.GPT2Config(vocab_size=320, bos_token_id=0, eos_token_id=0, **sizes)
    peer = transformers.GPT2LMHeadModel(config)
    peer.save_pretrained(start)
    tokenizer.save(str(start / "tokenizer.json"))
    for code, text in (("1 2", "\n".join(lines)), ("2 1", "<|endoftext|>!")):
        (tmp_path / "texts" / code).mkdir(parents=True)
        (tmp_path / "texts" / code / "a.txt").write_text(text, "utf-8")

    out = tmp_path / "model"
    assert command("train", "ctrl", tmp_path / "texts", "--from", start, "--out", out)[0] == 0
    shutil.rmtree(start)
    weights = checkpoint.load(out / "model.safetensors")[0]
    kept = [
        weights[f"blocks.{n}.feed_forward.function.up.weight"].equal(block.mlp.c_fc.weight.T)
        for n, block in enumerate(peer.transformer.h)
    ]
    assert kept == [True, False, False]
    assert not weights["words.weight"][320].allclose(weights["words.weight"][321])
    how = {"tokens": 40, "strategy": Strategy(temperature=1), "samples": 8, "keep_going": True}
    texts = own.Writer(out).generate("2 1", "Hi <|endoftext|>", **how)
    assert all(text.startswith("Hi <|endoftext|>") and "\n" not in text for text in texts)
    assert len(set(texts)) == 8


def test_one_plain_file_is_one_code_and_validation_needs_known_codes(files, tmp_path):
    own.train_ctrl(files / "few/en", tmp_path / "a", ONCE, code="Mine")
    assert own.Writer(tmp_path / "a").codes == ("Mine",)
    (tmp_path / "valid").write_text("code,text\nfood,a\nart,b\n", "utf-8")
    with pytest.raises(UserError, match="line 3: no training text has the code art"):
        own.train_ctrl(files / "few/coded.csv", tmp_path / "b", ONCE, valid=tmp_path / "valid")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"banned": "man"}, "a list of words"),
        ({"banned": None}, "a list of words"),
        ({"banned": [" "]}, "Only a word or a phrase"),
        ({"banned": [5]}, "Only a word or a phrase"),
        ({"code": ["food"]}, "code takes one code"),
        ({"prompt": ["today", "the"]}, "prompt takes one text"),
        ({"strategy": "beam"}, "takes a Strategy"),
        ({"penalty": 0}, "takes a Penalty"),
        ({"draft": ""}, "takes a Writer"),
        ({"keep_going": "no"}, "True or False"),
        ({"seed": 2}, "only on sampling"),
        ({"seed": 2, "strategy": Strategy(beam=2)}, "only on sampling"),
    ],
    ids=str,
)
def test_an_argument_that_would_not_do_what_it_says_is_refused(model, arguments, message):
    with pytest.raises(UserError, match=message):
        model.generate(**{"code": "food"} | arguments)


def test_a_draft_that_a_long_prompt_leaves_no_room_for_is_reported(model, messages):
    model.generate("food", "today " * 70, tokens=2, draft=model)
    assert "The draft is not used" in messages.text


def tuned_gpt2(folder, files, tokenizer):
    """A GPT-2 whose eos_token_id is one past its vocabulary, in shards."""
    sizes = {"n_positions": 64, "n_embd": 16, "n_layer": 2, "n_head": 2, "bos_token_id": None}
    entries = tokenizer.get_vocab_size()
    config = transformers.GPT2Config(vocab_size=entries, eos_token_id=entries, **sizes)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder / "start", max_shard_size="20KB")
    tokenizer.save(str(folder / "start/tokenizer.json"))
    own.train_ctrl(files / "few/coded.csv", folder / "tuned", ONCE, start=folder / "start")
    return own.Writer(folder / "tuned")


@pytest.fixture(scope="module")
def by_bytes(files, tmp_path_factory):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train([str(files / "few/en")], 300, 2, False, ["<|endoftext|>"])
    return tuned_gpt2(tmp_path_factory.mktemp("bytes"), files, tokenizer)


@pytest.fixture(scope="module")
def by_word_pieces(files, tmp_path_factory):
    tokenizer = tokenizers.BertWordPieceTokenizer(lowercase=True)
    tokenizer.train(str(files / "few/en"), 120, show_progress=False)
    return tuned_gpt2(tmp_path_factory.mktemp("pieces"), files, tokenizer)


@pytest.fixture(scope="module", params=["model", "by_bytes", "by_word_pieces"])
def any_model(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    "prompt",
    ["She said “it", "a▁b ▁", "Don't, Zoë: $3.50 🙂", "真的吗", "[SEP] ##a \ufffd", "today ", ""],
)
def test_the_prompt_comes_back_as_typed_and_no_character_is_broken(any_model, prompt):
    for tokens in (1, 12):
        uniform = Strategy(temperature=math.inf)
        texts = any_model.generate("food", prompt, tokens, uniform, samples=30)
        assert all(f"{text} ".startswith(prompt) for text in texts)
        written = "".join(text[len(prompt) :] for text in texts)
        assert written
        assert "\ufffd" not in written


def test_the_first_token_keeps_or_lacks_its_space(any_model):
    tokenizer = any_model._tokenizer
    [tokens] = tokenizer.encode([text := "today the waitresses cook"])
    for cut in range(1, len(tokens)):
        [prompt] = tokenizer.decode([tokens[:cut]])
        assert (prompt + any_model._spell(tokens[cut:])).split() == text.split()


def test_a_text_can_end_though_the_config_names_no_real_end_token(by_word_pieces):
    uniform = Strategy(temperature=math.inf)
    texts = by_word_pieces.generate("food", "", 60, uniform, samples=20, keep_going=True)
    assert any("¶" in text for text in texts)
    assert not any("##" in text for text in texts)
