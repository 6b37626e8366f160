"""Every refusal in one form: `{"error": ...}` for a program, and a page for a person."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from inkmatch.errors import InkmatchError, InputError, UsageError
from inkmatch.gallery import NotFoundError
from inkmatch.gallery.inputs import storable
from inkmatch.server.rendering import page

HANDLED = (HTTPException, RequestValidationError, InkmatchError)


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def explain(error: Exception) -> tuple[int, str]:
    """The status and the message."""
    match error:
        case HTTPException():
            status, message = error.status_code, error.detail
        case RequestValidationError():
            faults = (
                f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}"
                for fault in error.errors()[:5]
            )
            status, message = 422, "; ".join(faults)
        case NotFoundError():
            status, message = 404, str(error)
        case UsageError():
            status, message = 400, str(error)
        case InputError():
            status, message = 422, str(error)
        case _:
            status, message = 503, str(error)
    return status, storable(message)


async def answer(request: Request, error: Exception) -> Response:
    status, message = explain(error)
    response = (
        page(request, "failure", status=status, message=message)
        if wants_page(request)
        else JSONResponse({"error": message}, status)
    )
    response.headers.update(getattr(error, "headers", None) or {})
    return response
