import re
import shutil
import ssl
import subprocess

import pytest

from inkmatch import UsageError
from inkmatch.server.site import Site

PAGES = {
    "/": None,
    "/subjects": None,
    "/subject?subject=007": None,
    "/marks/1": None,
    "/account": None,
    "/searches/1": "ann",
    "/searches/1/1": "ann",
    "/cases": "ann",
    "/case": "ann",
    "/kept": "ann",
    "/enrol": "eve",
    "/erase?subject=007": "root",
    "/audit": "root",
    "/accounts": "root",
}
HTML = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def station(serving, copy_of_template):
    """These tests change no record, so they share a server."""
    with copy_of_template() as gallery, serving(gallery, upload_bytes=1 << 20) as station:
        yield station


def operations(station):
    for path, methods in station.client().get("/openapi.json").json()["paths"].items():
        if path != "/health" and not path.startswith("/auth/"):
            yield from ((method.upper(), re.sub(r"{\w+}", "99", path)) for method in methods)


def test_nothing_is_served_without_sign_in(station):
    routes = [*operations(station), *(("GET", page) for page in [*PAGES, "/static/api.js"])]
    assert len(routes) > 45
    for headers in {}, {"Authorization": "Bearer ink_x"}, {"Authorization": "Bearer"}:
        stranger = station.client(headers=headers)
        assert {stranger.request(*route).status_code for route in routes} == {401}
    sent = station.client().get("/subject?subject=a%26b", headers=HTML)
    assert sent.headers["location"] == "/auth/sign-in?next=%2Fsubject%3Fsubject%3Da%2526b"


def test_each_role_has_its_own_routes(station):
    def needs(method, path):
        if re.match(r"/api/(accounts|invitations|audit|verifications|erasures)", path):
            return "root"
        if re.match(r"/api/(detections|search|cases|report)", path):
            return "root" if method == "DELETE" else "ann"
        changes = method != "GET" and re.match(r"/api/(enrolments|marks|subjects)", path)
        return "eve" if changes else None

    routes = {route: needs(*route) for route in operations(station)}
    routes |= {("GET", page): needed for page, needed in PAGES.items()}
    for name in ("ann", "eve", "root"):
        client = station.client(name)
        for route, needed in routes.items():
            refused = client.request(*route).status_code == 403
            assert refused == (name != "root" and needed not in (None, name)), (name, route)


def test_a_cookie_acts_only_from_the_workstations_own_pages(station):
    ann = station.client(cookies={station.cookie: station.session("ann")})
    for headers, status in [
        ({"Origin": station.url}, 201),
        ({}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": station.url, "Sec-Fetch-Site": "same-site"}, 403),
    ]:
        assert ann.post("/api/tokens", json={"label": "x"}, headers=headers).status_code == status
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert ann.get("/api/marks/1/picture", headers=foreign).status_code == 403
    form = {"name": "ann", "password": station.password}
    assert station.client().post("/auth/sign-in", data=form, headers=foreign).status_code == 403


def test_only_the_servers_own_names_are_answered(station):
    ann = station.client("ann")
    assert ann.get("/api/me", headers={"Host": "other.example"}).status_code == 400
    assert ann.get("/api/me", headers={"Host": "localhost:8000"}).status_code == 200


def test_every_answer_has_a_strict_policy_and_is_not_cached(station):
    ann = station.client("ann")
    for address in ("/", "/auth/sign-in", "/api/marks/1/picture", "/nothing", "/audit"):
        headers = ann.get(address, headers=HTML).headers
        policy = headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert headers["cache-control"] == "no-store"


def test_requests_are_limited_in_size(station):
    ann, large = station.client("ann"), bytes(2 << 20)
    declared = ann.post("/api/search", files={"files": large})
    assert (declared.status_code, "1 MB" in declared.json()["error"]) == (413, True)
    start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    kind = {"Content-Type": "multipart/form-data; boundary=b"}
    assert ann.post("/api/search", content=iter([start, large]), headers=kind).status_code == 413
    assert station.client().post("/auth/sign-in", content=large).status_code == 413


def test_an_account_has_a_limited_number_of_uploads_under_way(station, monkeypatch):
    monkeypatch.setattr("inkmatch.server.guard.UPLOADS_AT_ONCE", 1)
    ann, others = station.client("ann"), []

    def body():
        yield b"--b\r\n"
        while len(others) < 100 and 429 not in others:
            others.append(ann.post("/api/search").status_code)
        others.append(station.client("bob").post("/api/search").status_code)

    kind = {"Content-Type": "multipart/form-data; boundary=b"}
    ann.post("/api/search", content=body(), headers=kind)
    assert others[-2:] == [429, 422]
    assert ann.post("/api/search").status_code == 422


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"host": "0.0.0.0"}, "needs TLS"),
        ({"host": "::"}, "needs TLS"),
        ({"host": "lab.example"}, "needs TLS"),
        ({"url": "https://lab.example"}, "needs TLS"),
        ({"proxies": ("10.0.0.1",)}, "needs --url"),
        ({"proxies": ("10.0.0.1",), "url": "http://lab.example"}, "https://"),
        ({"proxies": ("0.0.0.0/0",), "url": "https://lab.example"}, "every machine"),
    ],
)
def test_an_unsafe_site_is_refused_before_it_listens(options, cause):
    with pytest.raises(UsageError, match=cause):
        Site(**options)


@pytest.mark.parametrize(("proxy", "status"), [("127.0.0.1", 200), ("192.0.2.1", 403)])
def test_only_a_declared_proxy_can_vouch_for_tls(station, serving, proxy, status):
    with serving(station.gallery, proxies=(proxy,), url="https://lab.example") as behind:
        ann = behind.client("ann", headers={"Host": "lab.example"})
        assert ann.get("/api/me").status_code == 403
        assert ann.get("/api/me", headers={"X-Forwarded-Proto": "https"}).status_code == status


def test_with_its_own_certificate(station, serving, tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key "
        "-out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    with serving(station.gallery, certificate=tmp_path / "cert", key=tmp_path / "key") as secure:
        client = secure.client(verify=ssl.create_default_context(cafile=tmp_path / "cert"))
        answer = client.post("/auth/sign-in", data={"name": "ann", "password": station.password})
        assert re.match(r"__Host-.*HttpOnly.*Secure", answer.headers["set-cookie"])
        assert "strict-transport-security" in answer.headers
        assert client.get("/api/me").json()["name"] == "ann"
