"""Files as people save them: the same examples as from a clean file, or a message that says why."""

import csv
import gzip
import io
import json
import unicodedata
import zipfile
from collections import Counter

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from genpapers.errors import UserError
from genpapers.own import corpus, examples, lines
from genpapers.own.corpus import SpooledCorpus
from genpapers.own.examples import Skipped
from genpapers.text.subwords import normalise

SOURCES = ["A café opens.", "NA", "It is 3 km away.", "<pad> and <unk>"]
TARGETS = ["咖啡馆开门了。", "null", "3 km 떨어져 있다.", "<s>"]
PAIRS = list(zip(SOURCES, TARGETS, strict=True))

SAVED = {
    "clean": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "gzipped UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
    "CR, then CRLF": lambda text: text.replace("\n", "\r").encode() + b"\n",
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n").encode(),
    "joined files": lambda text: text.replace("\n", "\n\ufeff").encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "final blank lines": lambda text: f"{text}\n \n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "line separators": lambda text: text.replace(" km ", "\u2028km\x85\u2029\x0c").encode(),
    "stray CR": lambda text: text.replace(" km", "\rkm").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="my file.txt"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def joined(texts):
    return "".join(f"{text}\n" for text in texts)


def texts_of(numbered):
    return [texts for _, texts in numbered]


def aligned(source, target, skipped=None):
    return texts_of(examples.aligned(source, target, "utf-8", skipped or Skipped()))


def table(path, skipped=None):
    return list(examples.rows(path, ("source", "target"), "utf-8", skipped or Skipped()))


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_gives_the_clean_examples(way, save):
    source, target = save(joined(SOURCES), "a"), save(joined(TARGETS), "b")
    assert aligned(save(SAVED[way](joined(SOURCES))), target) == PAIRS
    assert aligned(source, save(SAVED[way](joined(TARGETS)))) == PAIRS
    rows = joined(map(",".join, [("source", "target"), *PAIRS]))
    assert texts_of(table(save(SAVED[way](rows)))) == PAIRS


def test_tabs_and_shared_blank_lines_change_no_pair(save):
    source = save("\n" + joined(SOURCES).replace("\n", "\n\n").replace(" ", "\t"), "a")
    assert aligned(source, save(" \n" + joined(TARGETS).replace("\n", "\n\t\n"), "b")) == PAIRS


def test_a_missing_translation_is_skipped_and_counted(save):
    skipped, target = Skipped(), save("A\n\nC\n", "b")
    assert aligned(save("a\nb\nc\n", "a"), target, skipped) == [("a", "A"), ("c", "C")]
    assert skipped.describe() == [f"Skipped 1 for an empty side (the first: {target}, line 2)."]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a\nb\nc\n", "A\nB\n", r"two, line 3: .*has 3 lines and .*has 2"),
        ("a\nb\nc\n", "A\nC\n\n", "two, line 3"),  # a final blank line hides the missing one
        ("a\n\nb\nc\n", "A\nB\nC\n", "one, line 2"),
        ("a\n\nb\nc\n", "A\nB\n\nC\n", "one, line 2: .*may have slipped"),
    ],
)
def test_files_that_may_have_slipped_are_refused(source, target, message, save):
    with pytest.raises(UserError, match=message):
        aligned(save(source, "one"), save(target, "two"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=5))
def test_blank_lines_anywhere_never_make_pairs_slip(save, blanks):
    sides = (joined("\n" * own[s] + str(n) for n, own in enumerate(blanks)) for s in (0, 1))
    files = [save(text, name) for text, name in zip(sides, "ab", strict=True)]
    if all(left == right for left, right in blanks):
        assert aligned(*files) == [(str(n), str(n)) for n in range(len(blanks))]
    else:
        with pytest.raises(UserError, match="line"):
            aligned(*files)


@pytest.mark.parametrize(
    ("encoding", "line"), [("cp1252", 2), ("utf-32", 1), ("utf-16-le", 1), ("gb18030", 2)]
)
def test_another_encoding_is_an_error_until_it_is_named(encoding, line, save):
    path = save("one\r\ncafé\r\n".encode(encoding))
    with pytest.raises(UserError, match=f"my file.txt, line {line}: .*--encoding"):
        list(lines.read_lines(path))
    assert list(lines.read_lines(path, encoding)) == ["one", "café"]


def test_a_byte_order_mark_wins_over_the_named_encoding(save):
    source, target = save("Ein Mädchen".encode("utf-8-sig"), "a"), save("é".encode("cp1252"), "b")
    assert list(examples.aligned(source, target, "cp1252", Skipped())) == [
        (1, ("Ein Mädchen", "é"))
    ]


def test_a_carriage_return_ends_a_line_or_is_pointed_out(save, messages):
    assert list(lines.read_lines(save("a\rb\rc\r\nd\re\n"))) == list("abcde")
    assert not messages.text
    assert list(lines.read_lines(save("a\nb\rc\nd\re\n"))) == ["a", "b c", "d e"]
    [message] = messages.messages
    assert message.endswith("line 2: a carriage return is read as a space.")


def test_a_workbook_is_to_be_saved_as_csv(tmp_path):
    with zipfile.ZipFile(tmp_path / "pairs.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(UserError, match=r"pairs.xlsx is a workbook.*Save it as CSV"):
        table(tmp_path / "pairs.xlsx")


def test_unreadable_files_are_named(save, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_CHARACTERS", 10)
    for path, encoding, message in [
        (tmp_path / "absent", "utf-8", "Cannot read .*absent"),
        (tmp_path, "utf-8", "Cannot read"),
        (save(gzip.compress(b"a\n" * 99)[:-9], "cut"), "utf-8", "cut, line .*gzip"),
        (save("a\n" + "b" * 11, "long"), "utf-8", "long, line 2: .*limit of 10"),
        (save("a"), "klingon", "--encoding klingon"),
        (save("a"), "hex", "--encoding hex"),
    ]:
        with pytest.raises(UserError, match=message):
            list(lines.read_lines(path, encoding))


CELLS = st.text('ab,;\t"\n \\#\u2028', max_size=6).filter(str.strip) | st.just("NA")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "My source, and target\n\n", 'sep=;\n"a title\n']),
)
def test_any_table_that_csv_writes_is_read_back(save, pairs, sep, quoting, title):
    assume(sep != "\t" or not any("\t" in c and "\n" in c for pair in pairs for c in pair))
    file, expected = io.StringIO(), []
    file.write(title)
    writer = csv.writer(file, delimiter=sep, quoting=quoting)
    writer.writerow(["id", " TARGET", "Source "])
    for source, target in pairs:
        expected.append((file.getvalue().count("\n") + 1, (normalise(source), normalise(target))))
        writer.writerows([[7, target, source], []])
    assert table(save(file.getvalue())) == expected


def test_quotes_in_a_plain_tab_separated_file_are_text(save):
    pairs = [('"Go," he said.', '"Geh'), ('Now."', 'Jetzt."'), ('"Yes"', "Ja")]
    rows = joined(map("\t".join, [("source", "target"), *pairs]))
    assert texts_of(table(save(rows))) == pairs


def test_stray_quotes_never_merge_rows(save):
    rows = 'source\ttarget\tnote\n"I am here.\tHier.\nTwo\tZwei\tok\nThree\tDrei\nI stay."\tJa.\n'
    sources = [source for source, _ in texts_of(table(save(rows)))]
    assert sources == ['"I am here.', "Two", "Three", 'I stay."']
    with pytest.raises(UserError, match=r"line 2: .*double quote"):
        table(save(rows.replace("\tDrei", "")))


@pytest.mark.parametrize("separator", "\t;,")
def test_a_table_without_a_header_is_read_by_numbers(separator, save):
    rows = [("Go; now.", "Geh, los!", "CC-BY"), ("2", "1", "CC-BY"), ("Hi.", "Hallo!", "CC-BY")]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(rows)
    path = save(file.getvalue())
    pairs = texts_of(examples.rows(path, ("2", "1"), "utf-8", Skipped()))
    assert pairs == [(target, source) for source, target, _ in rows]
    for columns in (("source", "target"), ("1", "4")):
        with pytest.raises(UserError, match="the columns' numbers"):
            list(examples.rows(path, columns, "utf-8", Skipped()))


def test_json_lines_are_read_by_their_fields_and_never_as_text(save):
    records = [{"text": 5, "pair": {"source": s, "Target": t}} for s, t in PAIRS]
    path, skipped = save(joined(map(json.dumps, [*records, {"source": "a"}]))), Skipped()
    assert texts_of(table(path, skipped)) == PAIRS
    assert skipped.counts == {"an empty cell": 1}
    assert texts_of(examples.texts(path, "utf-8", paragraphs=True)) == [("5",)] * len(PAIRS)
    with pytest.raises(UserError, match="holds JSON"):
        aligned(path, path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"id": 1, "body": "a"}', "line 1: --columns must name texts among: id, body"),
        ('{"text": "a"}\n{"text": ["b"]}', "line 2: --columns"),
        ('{"text": "a"}\n\n{"text": ', "line 3: JSON"),
        ('\n[{"text": "a"}]', "line 2: JSON"),
        ('[\n {"text": "a"}\n]', "line 1: JSON"),
        ('{"text": "\\ud83d"}', "line 1 holds bytes"),
    ],
)
def test_other_json_is_refused_at_its_line(text, message, save):
    with pytest.raises(UserError, match=message):
        list(examples.texts(save(text), "utf-8", paragraphs=False))


def test_empty_cells_are_counted_and_a_repeated_header_is_no_row(save):
    skipped, path = Skipped(), save("source,target,\na,A,,,\n,,\nb,\nc\nSource,Target\nd,D\n")
    assert table(path, skipped) == [(2, ("a", "A")), (7, ("d", "D"))]
    assert skipped.describe() == [f"Skipped 2 for an empty cell (the first: {path}, line 4)."]


@pytest.mark.parametrize("rows_before", range(4))
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Well, yes,Ja", "more cells"),
        ("a,b,,,,,,,,,c", "more cells"),
        ('"Go" he said,Geh', "quote"),
        ('"Go,Geh', "quote"),
    ],
)
def test_a_bad_row_is_named_by_its_line(row, cause, rows_before, save):
    path = save("Title\nsource,target\n" + 'a,"b\nc"\n' * rows_before + f"{row}\nd,e\n")
    with pytest.raises(UserError, match=f"my file.txt, line {3 + 2 * rows_before}: .*{cause}"):
        table(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [("en,de\na,b\n", "--columns"), ("source,target,Source\n", "line 1: two columns")],
)
def test_a_missing_or_doubled_column_is_named(text, message, save):
    with pytest.raises(UserError, match=message):
        table(save(text))


def test_paragraphs_join_wrapped_lines(save):
    path = save("\nOne that\nwraps.\n \n\nTwo.")
    assert list(examples.texts(path, "utf-8", True)) == [(2, ("One that wraps.",)), (6, ("Two.",))]
    assert len(list(examples.texts(path, "utf-8", False))) == 3


def test_codes_are_the_names_of_folders_or_else_of_files(save, tmp_path):
    for name in ("a/Sci Fi/1.txt", "a/Sci Fi/more/2.txt", "a/cafe\u0301/1.txt", "a/README"):
        save(name[-5], name)
    for litter in ("a/.git/x", "a/Sci Fi/.DS_Store", "a/Sci Fi/Thumbs.db", "a/__MACOSX/x"):
        save(b"\0\xff", litter)
    save("x\n\ny", "b/v1.2.txt"), save(gzip.compress(b"z"), "b/w.txt.gz")
    skipped = Skipped()
    a, b = (texts_of(examples.coded_texts(tmp_path / n, "utf-8", False, skipped)) for n in "ab")
    assert a == [("Sci Fi", "1"), ("Sci Fi", "2"), ("café", "1")]
    assert b == [("v1.2", "x"), ("v1.2", "y"), ("w", "z")]
    assert skipped.counts == {"a file outside the codes' folders": 1}


@pytest.mark.parametrize("code_file", ["a.txt", "a/1.txt"])
def test_a_model_is_no_code(code_file, save, tmp_path):
    save("x", code_file)
    for made in ("done/model.safetensors", "begun/.lock", "begun/unfinished/resume-1"):
        save(b"\0", made)
    save(b"\0", "model.safetensors"), save("{}", "report.json")  # as `--out .` leaves them
    assert texts_of(examples.coded_texts(tmp_path, "utf-8", False, Skipped())) == [("a", "x")]


def split(rows, coded=False):
    spooled = SpooledCorpus(enumerate(rows), io.BytesIO(), coded=coded, hold_out=True)
    return texts_of(spooled.training()), texts_of(spooled.held_out())


@pytest.mark.parametrize(("count", "held"), [(5, 0), (200, 10), (25_000, corpus.HELD_OUT)])
def test_the_split_loses_nothing_and_no_copy_leaks(count, held):
    rows = [(f"source {n}", target) for target in "ab" for n in range(count)]
    training, held_out = split(rows)
    assert sorted(training + held_out) == sorted(rows)
    assert len(held_out) == 2 * held
    assert {source for source, _ in training}.isdisjoint(source for source, _ in held_out)
    assert split(rows[::-1])[1] == held_out[::-1]


@pytest.mark.parametrize("copied", range(40))
def test_a_text_with_many_copies_stays_in_training(copied):
    _, held_out = split([(f"line {n}",) for n in [*range(40), *[copied] * 960]])
    assert len(held_out) == len(set(held_out)) == 2


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 30)), min_size=1, max_size=90))
def test_every_code_with_two_texts_is_both_learnt_and_validated(numbered):
    rows = [(code, f"{code} {number}") for code, number in numbered]
    training, held_out = split(rows, coded=True)
    texts_by_code = Counter(code for code, _ in set(rows))
    assert {code for code, _ in training} == set(texts_by_code)
    assert {code for code, _ in held_out} == {c for c, n in texts_by_code.items() if n > 1}
    assert set(training).isdisjoint(held_out)


def test_every_code_keeps_a_text_to_learn_from():
    rows = [(f"code {n}", f"text {n}") for n in range(corpus.MAX_CODES + 1)]
    assert split(rows[:-1], coded=True) == (rows[:-1], [])
    with pytest.raises(UserError, match="more codes than the limit"):
        split(rows, coded=True)
