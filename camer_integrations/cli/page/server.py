"""Serve the live page on loopback, to whoever has the token."""

import inspect
import secrets
import socket
from typing import NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from camer_integrations import CamerError, InputError, NotFoundError
from camer_integrations.cli.page.actions import Actions
from camer_integrations.cli.page.document import document
from camer_integrations.cli.terminal import to_json

# The page's address contains the token, and responses contain personal data. So nothing may be cached, framed, or sent
# to another site as a referrer.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUS = {InputError: 400, NotFoundError: 404}
_REFUSED = """<!doctype html><html lang="en"><title>Camer</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<h1>This address does not open the page</h1><p>{}</p></html>"""


class _Refusal(NamedTuple):
    status: int
    message: str


def serve(listener: socket.socket, actions: Actions, token: str, user_id: str | None) -> None:
    config = uvicorn.Config(application(actions, token, user_id), log_level="warning", access_log=False, lifespan="off")
    uvicorn.Server(config).run([listener])


def application(actions: Actions, token: str, user_id: str | None) -> Starlette:
    page = document({"live": True, "user_id": user_id})

    async def home(request: Request) -> Response:
        if refusal := _check_access(request, request.query_params.get("token", ""), token):
            return HTMLResponse(_REFUSED.format(refusal.message), refusal.status, _HEADERS)
        return HTMLResponse(page, headers=_HEADERS)

    async def act(request: Request) -> Response:
        given_token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if refusal := _check_access(request, given_token, token):
            return _json({"error": refusal.message}, refusal.status)
        return await _run_action(request, actions)

    return Starlette(routes=[Route("/", home), Route("/api/{action}", act, methods=["POST"])])


def _check_access(request: Request, given_token: str, token: str) -> _Refusal | None:
    """Return why the request is refused, or None if it is allowed.

    The `Host` check stops DNS rebinding, in which another site's name is pointed at this machine. The `Origin` check
    stops requests from other sites' pages.
    """
    host = request.headers.get("host", "")
    if host.rsplit(":", 1)[0] not in ("127.0.0.1", "localhost"):
        return _Refusal(403, "This page answers only as 127.0.0.1 or localhost.")
    if request.headers.get("origin") not in (None, f"http://{host}"):
        return _Refusal(403, "Requests from other pages are refused.")
    if not secrets.compare_digest(given_token.encode(errors="replace"), token.encode()):
        return _Refusal(401, "Open the address that 'camer ui' printed last. It has a new token each time it starts.")
    return None


async def _run_action(request: Request, actions: Actions) -> Response:
    name = request.path_params["action"]
    if name.startswith("_") or name not in vars(Actions):
        return _json({"error": "There is no such action."}, 404)
    action = getattr(actions, name)
    try:
        arguments = inspect.signature(action).bind(**await request.json()).arguments
    except (TypeError, ValueError) as error:
        return _json({"error": f"The request is not a JSON object of the action's arguments: {error}"}, 400)
    try:
        return await run_in_threadpool(lambda: _json(action(**arguments)))
    except CamerError as error:
        return _json({"error": str(error)}, _STATUS.get(type(error), 500))


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, _HEADERS, "application/json")
