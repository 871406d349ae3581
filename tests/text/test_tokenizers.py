import functools

from hypothesis import example, given
from hypothesis import strategies as st

from genpapers.datasets import parallel
from genpapers.text import special
from genpapers.text.subwords import Subwords, normalise
from genpapers.text.words import Words


@functools.cache
def subwords():
    train = parallel.GRAMMAR.load().train()
    return Subwords.learn(train.sources + train.targets, 500)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="▁"), max_size=30))
@example("Der KOCH lobt 你好 ½ …")
@example("<pad> <unk> </s> [MASK] [LENGTH] <blank>")
def test_any_text_survives_with_no_special_or_unknown_token(text):
    """Case is kept, and no real token can pass for a placeholder."""
    [ids] = subwords().encode([text])
    assert all(token >= special.FIRST_WORD for token in ids)
    assert subwords().decode([ids]) == [normalise(text)]


def test_ways_of_typing_one_sentence_give_the_same_tokens():
    plain, *others = subwords().encode(["die schönen", " die\u00a0scho\u0308nen\r", "die\tschönen"])
    assert others == [plain, plain]


def test_special_tokens_have_their_agreed_ids():
    assert tuple(subwords().pieces(range(special.FIRST_WORD))) == special.NAMES


def test_words_are_ranked_by_count_then_alphabet():
    words = Words.learn([["b", "c", "c"], ["a", "<pad>", "<pad>", "<pad>"]], size=3)
    assert words.words == ["<pad>", "c", "a"]
    ids = words.encode([["<pad>", "a", "b"]])
    assert ids == [[special.FIRST_WORD, special.FIRST_WORD + 2, special.UNK]]
    assert words.decode(ids) == [["<pad>", "a", "<unk>"]]
