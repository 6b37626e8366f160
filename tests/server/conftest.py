"""A real server on a free port of loopback, and a real Chromium."""

import os
import shutil
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx2
import pytest

from inkmatch import Gallery, Hint, Query
from inkmatch.demo import faces, tattoos
from inkmatch.server import credentials, running
from inkmatch.server.accounts import Accounts
from inkmatch.server.credentials import Purpose
from inkmatch.server.roles import Role
from inkmatch.server.site import Site

PASSWORD = "correct horse battery"
PEOPLE = {"root": "administrator", "ann": "examiner", "bob": "examiner", "eve": "enroller"}
# Markup, an address's punctuation and a template's braces, all of which must stay text.
ODD = "<img src=x onerror=alert(1)>\"'/../?a&b#{{7*7}}"


@dataclass
class Workstation:
    gallery: Gallery
    site: Site
    cookie: str
    stack: ExitStack
    password = PASSWORD
    odd = ODD

    @property
    def accounts(self):
        return Accounts(self.gallery.database, self.gallery.who)

    @property
    def url(self):
        return f"{'https' if self.site.certificate else 'http'}://127.0.0.1:{self.site.port}"

    def client(self, name=None, **options):
        """With the API token of `name`, or else not signed in."""
        options.setdefault("verify", False)  # Loading the system's certificates takes long.
        client = httpx2.Client(base_url=self.url, trust_env=False, timeout=120, **options)
        if name:
            client.headers["Authorization"] = f"Bearer {self.accounts.add_token(name, 'test')[1]}"
        return self.stack.enter_context(client)

    def session(self, name):
        with self.gallery.database.write() as db:
            return credentials.issue(db, Purpose.SESSION, name)[1]


@contextmanager
def _serving(gallery, **options):
    listener, site = running.listen(Site(port=0, **options))
    server = running.server_for(gallery, site)
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        while not server.started and thread.is_alive():
            time.sleep(0.01)
        with ExitStack() as stack:
            yield Workstation(gallery, site, server.config.app.state.station.cookie, stack)
    finally:
        server.should_exit = True
        thread.join()
        listener.close()


@pytest.fixture(scope="session")
def serving():
    return _serving


@pytest.fixture(scope="session")
def boxes():
    return [tattoos.photo(seed, 0)[1] for seed in range(5)]


@pytest.fixture(scope="session")
def template(tmp_path_factory, engine, pictures, boxes):
    """Tattoos 0 to 3 are marks 1 to 4, and 007 also has a face. Boxes are given."""
    with Gallery(tmp_path_factory.mktemp("template"), engine=engine) as gallery:
        for seed, subject in enumerate(["007", "Müller", ODD, "NA"]):
            details = {"location": "back" if seed % 2 else "left arm", "remark": ODD}
            file = pictures.tattoo(seed)
            gallery.enroll(file, subject=subject, kind="tattoo", box=boxes[seed], metadata=details)
        gallery.enroll(pictures.face(0), subject="007", kind="face", box=faces.photo(0, 0)[1])
        accounts = Accounts(gallery.database, gallery.who)
        for name, role in PEOPLE.items():
            accounts.add(name, [Role(role)], PASSWORD if name in ("root", "ann") else None)
        yield gallery


@pytest.fixture(scope="session")
def copy_of_template(template, engine, tmp_path_factory):
    def copy():
        template.backup(folder := tmp_path_factory.mktemp("gallery"))
        return Gallery(folder, engine=engine)

    return copy


@pytest.fixture
def gallery(copy_of_template):
    with copy_of_template() as gallery:
        yield gallery


@pytest.fixture
def station(gallery):
    with _serving(gallery) as station:
        yield station


@pytest.fixture
def query(pictures, boxes):
    """The enrolled picture itself, which any usable weights put first."""
    return lambda seed: Query.of(pictures.tattoo(seed), hint=Hint(boxes[seed]))


@pytest.fixture
def saved(gallery, query):
    """Ann's search for 007, in the case C-1."""
    return gallery.acting("ann", "C-1").cases.search(query(0))


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        missing = pytest.fail if os.environ.get("INKMATCH_REQUIRE_CHROMIUM") else pytest.skip
        missing("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium):
    """Opens a page as somebody. A script's error, a breach of the content security policy or a
    request to another site fails the test."""
    faults, contexts = [], []

    def open_page(station, name=None, **options):
        context = chromium.new_context(base_url=station.url, **options)
        contexts.append(context)
        context.set_default_timeout(60_000)
        if name:
            cookie = {"name": station.cookie, "value": station.session(name), "url": station.url}
            context.add_cookies([cookie])
        ours = (station.url, "data:", "blob:", "file:")
        context.on("request", lambda r: r.url.startswith(ours) or faults.append(r.url))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
