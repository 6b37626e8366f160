from datetime import timedelta

import pytest
from sqlalchemy import select
from starlette.exceptions import HTTPException

from inkmatch import Gallery
from inkmatch.gallery import schema
from inkmatch.server import credentials, throttle
from inkmatch.server.accounts import Accounts
from inkmatch.server.credentials import Purpose


def sign_in(client, name, password, **more):
    return client.post("/auth/sign-in", data={"name": name, "password": password, **more})


def test_signing_in_and_out(station, gallery):
    browser = station.client(headers={"Origin": station.url})
    wrong, unknown = (sign_in(browser, name, "not the password") for name in ("ann", "typed-pw"))
    assert (wrong.status_code, wrong.json()) == (401, unknown.json())
    right = sign_in(browser, " ANN ", station.password, next="//other.example")
    assert right.headers["location"] == "/"
    session = browser.cookies[station.cookie]
    assert browser.get("/api/me").json()["name"] == "ann"
    with gallery.database.read() as db:
        held = repr([db.execute(select(t)).all() for t in (schema.accounts, schema.credentials)])
    assert "$argon2id$" in held
    assert station.password not in held
    assert session not in held
    browser.post("/auth/sign-out")
    assert station.client(cookies={station.cookie: session}).get("/api/me").status_code == 401
    log = gallery.audit(limit=4)
    assert [e.action for e in log] == ["sign-out", "sign-in", "sign-in-failed", "sign-in-failed"]
    assert "typed-pw" not in repr(log)


def test_guesses_are_limited(station):
    client = station.client()
    statuses = [sign_in(client, "Ann", f"guess {n}").status_code for n in range(6)]
    assert statuses == [401] * 5 + [429]
    assert sign_in(client, "ann", station.password).status_code == 429
    assert sign_in(client, "root", station.password).status_code == 303


def test_the_limit_on_an_address_ends_with_its_window():
    now = 0
    limits = throttle.Throttle(lambda: now)
    for number in range(throttle.PER_ADDRESS):
        limits.attempt(f"name {number}", "here")
    now = 100
    with pytest.raises(HTTPException) as refusal:
        limits.attempt("another", "here")
    limits.attempt("another", "elsewhere")
    now += int(refusal.value.headers["Retry-After"])
    assert limits.attempt("another", "here").at == throttle.WINDOW_SECONDS


def test_an_account_from_its_link_to_its_end(station):
    root, browser = station.client("root"), station.client(headers={"Origin": station.url})
    link = root.post("/api/accounts", json={"name": "cy", "roles": ["examiner"]}).json()["link"]
    assert root.post("/api/accounts", json={"name": "CY", "roles": ["examiner"]}).is_client_error
    form = {"code": link.partition("=")[2], "password": station.password, "name": "root"}
    assert browser.post("/auth/link", data=form | {"password": "short"}).status_code == 400
    assert browser.post("/auth/link", data=form).status_code == 303
    assert browser.get("/api/me").json()["name"] == "cy"
    assert browser.post("/auth/link", data=form).status_code == 404

    first, second = (browser.post("/api/tokens", json={"label": "t"}).json() for _ in range(2))
    one, other = (
        station.client(headers={"Authorization": f"Bearer {made['token']}"})
        for made in (first, second)
    )
    assert one.post("/api/tokens", json={"label": "heir"}).status_code == 403
    assert station.client("ann").delete(f"/api/tokens/{first['id']}").status_code == 404
    browser.delete(f"/api/tokens/{first['id']}").raise_for_status()
    assert [client.get("/api/me").status_code for client in (one, other)] == [401, 200]

    elsewhere = station.client(cookies={station.cookie: station.session("cy")})
    change = {"old": station.password, "new": "another long password"}
    browser.put("/api/me/password", json=change).raise_for_status()
    assert [client.get("/api/me").status_code for client in (browser, elsewhere)] == [200, 401]

    root.patch("/api/accounts", json={"name": "cy", "disabled": True}).raise_for_status()
    assert [client.get("/api/me").status_code for client in (browser, other)] == [401, 401]
    assert sign_in(station.client(), "cy", change["new"]).status_code == 401
    last = root.patch("/api/accounts", json={"name": "root", "roles": ["examiner"]})
    assert "only administrator" in last.json()["error"]


def test_a_session_expires(station, monkeypatch):
    monkeypatch.setitem(credentials.LIFETIMES, Purpose.SESSION, timedelta(seconds=-1))
    late = station.client(cookies={station.cookie: station.session("ann")})
    assert late.get("/api/me").status_code == 401


def test_a_backup_brings_back_no_token(gallery, engine, tmp_path):
    _, token = Accounts(gallery.database, gallery.who).add_token("ann", "revoked later")
    gallery.backup(tmp_path / "copy")
    with Gallery(tmp_path / "copy", engine=engine) as copy:
        accounts = Accounts(copy.database, copy.who)
        assert "ann" in [account.name for account in accounts.all()]
        assert accounts.holder(Purpose.TOKEN, token) is None
