"""`serve`, `report`, `users` and `tokens`."""

import html
import re
import signal
import socket
import subprocess
import sys

import httpx2
import pytest

from inkmatch.cli.app import main


@pytest.fixture
def run(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, "".join(capsys.readouterr())

    return command


def test_the_first_start_prints_a_one_time_link(tmp_path):
    command = [sys.executable, "-m", "inkmatch", "serve", tmp_path / "new", "--create", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            link = server.stdout.readline().split()[-1]
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+", url)
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert client.get("/api/gallery").status_code == 401
                assert "first account" in client.get(link).text
                form = {"code": link.partition("=")[2], "name": "ada", "password": "p" * 12}
                assert client.post("/auth/link", data=form).status_code == 303
                assert client.get("/api/me").json()["roles"] == ["administrator"]
                assert "nothing yet" in client.get("/").text
                assert client.get(link).status_code == 404
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def test_a_wrong_start_says_why(run, gallery, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in [
            ([tmp_path / "typo", "--port=0"], "--create"),
            ([gallery.name, "--host", "0.0.0.0"], "needs TLS"),
            ([gallery.name, "--port", taken.getsockname()[1]], "in use"),
            ([gallery.name, "--port=0", "--tls-cert", tmp_path / "none.pem"], "none.pem"),
        ]:
            status, said = run("serve", *arguments)
            assert (status, cause in said) == (2, True), said
    assert not (tmp_path / "typo").exists()


def test_accounts_and_tokens_change_under_a_running_server(run, station, gallery):
    said = run("users", "add", gallery.name, "cy", "--role", "enroller", "--url", station.url)[1]
    assert station.client().get(said.split()[0]).status_code == 200
    said = run("tokens", "add", gallery.name, "cy")[1]
    cy = station.client(headers={"Authorization": f"Bearer {said.split()[0]}"})
    assert run("users", "change", gallery.name, "cy", "--role", "examiner")[0] == 0
    assert cy.get("/api/me").json()["roles"] == ["examiner"]
    assert "cy (examiner; no password yet)" in run("users", "list", gallery.name)[1]
    number = run("tokens", "list", gallery.name)[1].split()[0]
    assert run("tokens", "revoke", gallery.name, number)[0] == 0
    assert cy.get("/api/me").status_code == 401


def test_the_report_holds_what_a_reviewer_needs(run, gallery, query, tmp_path):
    ann, bob = (gallery.acting(name, "24/118").cases for name in ("ann", "bob"))
    saved = ann.search(query(0), filters="location~arm")
    later = ann.search(query(1))
    ann.decide(saved.id, 1, "lead", "<b>same</b> petals")
    bob.decide(saved.id, 1, "inconclusive", "blurred")
    gallery.remove("Müller")
    assert run("report", gallery.name, tmp_path / "r.html", "--case", "24/118")[0] == 0
    source = (tmp_path / "r.html").read_text()
    text = html.unescape(re.sub(r"<[^>]*>", "", source))
    for wanted in [
        *("24/118", "ann", "bob", "A lead is not an identification", "Location contains arm"),
        *(saved.result.model, saved.files[0].sha256, *(c.sha256 for c in saved.result)),
        *("Possible lead", "<b>same</b> petals", "Inconclusive", "blurred", "1. erased"),
    ]:
        assert wanted in text
    assert "Müller" not in text
    assert later.files[0].sha256 not in text
    assert set(re.findall(r'<[^>]* (?:src|href)="(.{5})', source)) == {"data:"}
    (export, *_) = [entry for entry in gallery.audit(case="24/118") if entry.action == "export"]
    assert export.interface == "cli"
    for arguments in [
        (tmp_path / "r.html", "--search=1"),
        (tmp_path / "new.html", "--search=9"),
        (tmp_path / "new.html", "--case=none"),
        (tmp_path / "new.html",),
        (f"{gallery.name}/new.html", "--search=1"),
    ]:
        assert run("report", gallery.name, *arguments)[0] == 2
    assert (tmp_path / "r.html").read_text() == source
    assert not (tmp_path / "new.html").exists()
