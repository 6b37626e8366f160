import os
import re
import subprocess
import sys
from pathlib import Path

# Real identifiers and names, so that generated requests get past "not found".
SETTINGS = """
[dictionaries.known]
values = [1, 2]
[dictionaries.subjects]
values = ["007", "NA"]
[parameters]
"path.search_id" = { dictionary = "known", probability = 0.8 }
"path.mark_id" = { dictionary = "known", probability = 0.8 }
"path.image_id" = { dictionary = "known", probability = 0.8 }
"path.rank" = { dictionary = "known", probability = 0.8 }
"query.subject" = { dictionary = "subjects", probability = 0.5 }
"""


def test_schemathesis_finds_no_server_error(station, gallery, saved, query, tmp_path):
    gallery.cases.search(query(1))
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    # Unlike a token, a session may use every route. Only signing out would end it.
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{station.url}/openapi.json"),
        *("-H", f"Cookie: {station.cookie}={station.session('root')}"),
        *("-H", f"Origin: {station.url}", "--exclude-path", "/auth/sign-out"),
        *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
        *("--phases", os.environ.get("INKMATCH_FUZZ_PHASES", "fuzzing"), "--seed", "0"),
        *("--max-examples", os.environ.get("INKMATCH_FUZZ_EXAMPLES", "15")),
        *("--request-timeout", "120", "--no-color", "--generation-database", "none"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert int(re.search(r"Tested: (\d+)", done.stdout)[1]) > 35
    assert station.accounts.all()
    assert gallery.verify().ok
