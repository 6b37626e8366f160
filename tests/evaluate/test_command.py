import json

import pytest
from PIL import Image

from inkmatch.cli.app import main

ODD = "_[bold]$\\x$"


@pytest.fixture
def folder(protocol, pictures):
    a, b = pictures.tattoo(0), pictures.tattoo(1)
    return protocol(
        gallery=["path,subject", f"{a},a"],
        probes=["path,subject,group", f"{a},a,{ODD}\x1b", "absent.jpg,a,lost", f"{b},b,lost"],
    )


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["evaluate", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_json_is_one_line_and_a_failure_sets_the_status(folder, capsys):
    status, output, messages = run(capsys, folder, "--json")
    [line] = output.splitlines()
    report = json.loads(line, parse_constant=pytest.fail)
    rank = report["results"]["figures"]["rank-1"]
    assert rank["low"] < rank["value"] == 0.5 < rank["high"]
    assert report["results"]["groups"]["lost"]["figures"]["rank-1"]["value"] == 0
    assert report["failures"][0]["image"] == str(folder / "absent.jpg")
    assert status == 1
    assert "absent.jpg" in messages


def test_tables_and_plots_show_a_groups_name_as_text(folder, capsys, tmp_path):
    _, output, _ = run(capsys, folder, "--plots", tmp_path / "plots")
    assert ODD in output
    assert "\x1b" not in output
    assert " 50.0 (" in output
    plots = {path.stem: Image.open(path) for path in (tmp_path / "plots").iterdir()}
    assert set(plots) == {"cmc", "precision-recall", "open-set", "reliability"}
    assert all(len(plot.getcolors(10**6)) > 50 for plot in plots.values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--among", "sketches"], "face-sketch"),
        (["--gallery", "postgresql:///cases"], "in a folder"),
    ],
)
def test_a_wrong_call(folder, capsys, options, cause):
    status, output, messages = run(capsys, folder, *options)
    assert (status, output) == (2, "")
    assert cause in messages
