import pytest

from genpapers.errors import UserError
from genpapers.glat.paper import PAPER
from genpapers.runs.folder import claim_folder


@pytest.mark.parametrize(
    "given", ["0.3,0.1", "[0.1, 0.3]", "0.1 0.3 0.3", [0.1, 0.3], (".1", ".3")]
)
def test_a_list_may_be_written_in_any_usual_way(given):
    assert PAPER.check({"ratios": given}).sweeps == {"ratios": (0.1, 0.3)}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"epoch": 2}, "Unknown parameter 'epoch'.*epochs.*ratios"),
        ({"profile": "fast"}, "demo, reference, quick, full"),
        ({"experiments": "glat_main,main"}, "cannot be 'main'.*glat_ratio"),
        ({"epochs": 0}, "whole number"),
        ({"epochs": 1.5}, "whole number"),
        ({"seeds": True}, "whole number"),
        ({"ratios": 1.5}, "from 0 to 1"),
        ({"ratios": "nan"}, "from 0 to 1"),
        ({"ratios": "[]"}, "from 0 to 1"),
        ({"beam_widths": 2.5}, "whole numbers"),
        ({"force": "maybe"}, "true, false"),
        ({"profile": "reference", "epochs": 2}, "trains nothing"),
    ],
)
def test_a_wrong_parameter_names_the_right_ones(given, message):
    with pytest.raises(UserError, match=message):
        PAPER.check(given)


def test_a_changed_run_never_takes_anothers_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("genpapers.runs.folder.results_root", lambda: tmp_path)

    def folder(**given):
        return claim_folder("glat", PAPER.check(given)).relative_to(tmp_path).as_posix()

    assert folder() == folder(force=True, experiments="all", seeds=1) == "demo"
    assert folder(profile="quick", epochs=6, ratios="0.1,0.3") == "quick-epochs=6-ratios=0.1,0.3"
    mine = tmp_path / "mine"
    assert folder(out=mine, epochs=1) == folder(out=mine, epochs="1") == "mine"
    assert folder(out=mine, epochs=2) == "mine/demo-epochs=2"
    assert folder(out=mine, epochs=1, profile="quick") == "mine/quick-epochs=1"
