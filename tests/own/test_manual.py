import re
import shutil

from genpapers.files import ROOT


def test_the_manuals_python_runs(files, tmp_path, monkeypatch, capsys):
    [code] = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/own-data.md").read_text("utf-8"), re.S
    )
    for name, copy in (("en", "train.en"), ("de", "train.de"), ("coded.csv", "coded.csv")):
        shutil.copy(files / "few" / name, tmp_path / copy)
    monkeypatch.chdir(tmp_path)
    exec(code)
    translated, filled, written = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"\{'loss': .*, 'bleu': .*, 'chrf': .*\} \[.*, ''\]", translated)
    assert filled.count("Filled(text='A ") == 3
    assert written.startswith("['The")
