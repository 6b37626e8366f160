"""The templates. All that they print is escaped."""

import json
import re
from datetime import UTC, datetime
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

import inkmatch
from inkmatch.gallery import Candidate, Verdict
from inkmatch.gallery.cases import LONGEST_NOTE
from inkmatch.marks import QueryKind
from inkmatch.search.calibration import rate_in_figures
from inkmatch.server.accounts import SHORTEST_PASSWORD
from inkmatch.server.roles import Role

VERDICTS = {
    Verdict.LEAD: "Possible lead",
    Verdict.EXCLUDED: "Excluded",
    Verdict.INCONCLUSIVE: "Inconclusive",
}
QUERY_KINDS = {
    QueryKind.TATTOO: "Tattoo photo",
    QueryKind.TATTOO_SKETCH: "Tattoo sketch",
    QueryKind.FACE_SKETCH: "Face sketch",
}
OPERATORS = {
    "=": "is",
    "!=": "is not",
    "~": "contains",
    ">=": "is at least",
    "<=": "is at most",
    ">": "is above",
    "<": "is below",
}


def _moment(at: datetime, clock: str = "%H:%M") -> str:
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, {clock}} UTC"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def _likeness(candidate: Candidate) -> str:
    """`Candidate.wording`, short enough for a card."""
    if candidate.stranger_rate is None:
        return candidate.wording
    figures = rate_in_figures(candidate.stranger_rate)
    often = f"in {figures} searches" if figures[-1].isdecimal() else figures
    return f"A stranger scores this high {often}."


templates = Environment(
    loader=PackageLoader("inkmatch.server"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "moment": _moment,
    "counted": _counted,
    "figures": "{:,}".format,
    "likeness": _likeness,
    "headline": lambda text: re.split(r"[.:] ", text, maxsplit=1),
    "sentence": lambda text: f"{text[:1].upper()}{text[1:].rstrip('.')}.",
    "label": lambda name: name.replace("_", " ").replace("-", " ").capitalize(),
    "json": partial(json.dumps, ensure_ascii=False),
}
templates.globals |= {
    "verdicts": VERDICTS,
    "query_kinds": QUERY_KINDS,
    "longest_note": LONGEST_NOTE,
    "operators": OPERATORS,
    "roles": list(Role),
    "shortest_password": SHORTEST_PASSWORD,
    "version": inkmatch.__version__,
}


def page(request: Request, name: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    caller = getattr(request.state, "caller", None)
    template = templates.get_template(f"{name}.html")
    html = template.render(values, status=status, account=caller and caller.account)
    return HTMLResponse(html, status)
