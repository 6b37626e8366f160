import re

import pytest

from inkmatch.cli.app import main


def demo(folder):
    with pytest.raises(SystemExit) as stop:
        main(["demo", str(folder)])
    return stop.value.code


def test_the_demo_finds_the_other_photo_and_can_be_run_again(tmp_path, capsys):
    for _ in range(2):
        assert demo(tmp_path / "a demo") == 0
        firsts = re.findall(r"^1 +(\S+)", capsys.readouterr().out, re.MULTILINE)
        assert len(firsts) == len(list((tmp_path / "a demo" / "results").iterdir())) == 4
        assert firsts[0] == "tattoo-000"


def test_a_folder_with_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "gallery").mkdir()
    assert demo(tmp_path) == 2
    assert "name a new folder" in capsys.readouterr().err
    assert list(tmp_path.rglob("*")) == [tmp_path / "gallery"]
