"""The web server: who may come in, each browser's own files, and the Gradio page.

Gradio's own upload and file routes are closed. Its cache is common to all browsers, it forgets the folders that give
images their labels, and it fetches any URL that it is handed.
"""

import base64
import io
import os
import re
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, PlainTextResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from audit import AuditError, InputError
from audit.data import load_image

from . import layout
from .jobs import Job
from .launch import MOST_IMAGES, Launch, is_loopback
from .live import warm_up
from .model import load
from .page import COOKIE
from .uploads import batch_folder, over_limit, path_within
from .workspace import Site

_SECONDS_BETWEEN_SWEEPS = 60
_SECONDS_TO_STOP = 20
_LARGEST_PICTURE = 1024
_OPEN_ROUTES = re.compile(r"/gradio_api/(queue/(join|data)|heartbeat/\w+|cancel|reset|app_id|info|run/\w+)/?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class Door:
    """Checks the login, and gives each browser the cookie that names its workspace."""

    def __init__(self, app: ASGIApp, launch: Launch) -> None:
        self._app, self._launch = app, launch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send) if scope["type"] == "lifespan" else None
        request = Request(scope)
        known = re.fullmatch(r"[0-9a-f]{32}", request.cookies.get(COOKIE, "")) is not None

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not known and scope["path"] == "/":
                    cookie = f"{COOKIE}={secrets.token_hex(16)}; Max-Age=31536000; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        return await (self._refusal(request, known) or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request, known: bool) -> Response | None:
        path, login = request.scope["path"], self._launch.login
        if login:
            expected = b"Basic " + base64.b64encode(":".join(login).encode())
            if not secrets.compare_digest(request.headers.get("authorization", "").encode("latin-1"), expected):
                challenge = {"WWW-Authenticate": 'Basic realm="vlm-audit", charset="UTF-8"'}
                return PlainTextResponse("Log in to use this app.", 401, challenge)
        elif not is_loopback(request.url.hostname or ""):
            # A web page can point a name of its own at this machine, and so can a proxy.
            return PlainTextResponse("Without a login, the app answers only at 127.0.0.1 and localhost.", 403)
        if path.startswith("/gradio_api/") and not _OPEN_ROUTES.fullmatch(path):
            return PlainTextResponse("There is no such page.", 404)
        foreign = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if path.startswith(("/gradio_api/", "/mine/")) and (foreign or not known):
            return PlainTextResponse("Open the app's page first, with cookies allowed.", 403)
        return None


def web_app(site: Site) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Door, launch=site.launch)

    @app.exception_handler(AuditError)
    def refuse(request: Request, error: AuditError) -> Response:
        return PlainTextResponse(site.workspace(request.cookies[COOKIE]).without_paths(str(error)), 400)

    @app.put("/mine/uploads/{batch}")
    async def upload(request: Request, batch: str, name: str) -> Response:
        workspace = await run_in_threadpool(site.workspace, request.cookies[COOKIE])
        path = path_within(batch_folder(workspace, batch), name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                async for chunk in request.stream():
                    if len(chunk) > workspace.room:
                        raise over_limit(workspace, f"{name} goes")
                    workspace.uploaded += file.write(chunk)
        except FileExistsError:
            raise InputError(f"Two of the files are named {name}. Upload them one after the other.") from None
        except OSError as error:
            raise InputError(f"{name} cannot be saved: {error.strerror}.") from None
        except ClientDisconnect:
            path.unlink()
        return Response(status_code=204)

    @app.delete("/mine/all")
    def forget(request: Request) -> None:
        site.forget(request.cookies[COOKIE])

    @app.get("/mine/room")
    def room(request: Request) -> dict[str, int]:
        return {"bytes": site.workspace(request.cookies[COOKIE]).room, "files": MOST_IMAGES}

    @app.get("/mine/images/{size}/{digest}")
    def image(request: Request, size: int, digest: str) -> Response:
        known = site.workspace(request.cookies[COOKIE]).images.get(digest)
        if known is None or not 0 < size <= _LARGEST_PICTURE:
            return PlainTextResponse("There is no such image.", 404)
        picture, buffer = load_image(known), io.BytesIO()
        picture.thumbnail((size, size))
        picture.save(buffer, "JPEG", quality=88)
        return Response(buffer.getvalue(), media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    @app.get("/mine/downloads/{token}")
    def download(request: Request, token: str) -> Response:
        path = site.workspace(request.cookies[COOKIE]).downloads.get(token)
        if path is None or not path.is_file():
            return PlainTextResponse("There is no such file.", 404)
        return FileResponse(path, filename=path.name)

    here = Path(__file__).parent
    return gr.mount_gradio_app(
        app,
        layout.build(site),
        "/",
        theme=layout.THEME,
        css="\n".join(path.read_text("utf-8") for path in sorted(here.glob("*.css"))),
        head=f"<script>{(here / 'page.js').read_text('utf-8')}</script>",
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
        pwa=False,
    )


@contextmanager
def running(launch: Launch) -> Iterator[tuple[Site, str]]:
    """Serve the app from a thread, and give its address. On leaving, every browser's files are deleted."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    # Otherwise Gradio tabulates its own timings with pandas after every update, for a page that is switched off.
    os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(10**12)
    family = socket.AF_INET6 if ":" in launch.host else socket.AF_INET
    try:
        listener = socket.create_server((launch.host, launch.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"Cannot listen on {launch.host}:{launch.port}: {cause}. Name another --port.") from None
    with listener:
        site, stopping = Site(launch), threading.Event()
        server = uvicorn.Server(uvicorn.Config(web_app(site), log_level="warning", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), name="server", daemon=True)

        def sweep() -> None:
            site.sweep()
            while not stopping.wait(min(_SECONDS_BETWEEN_SWEEPS, 3600 * launch.keep_hours)):
                site.sweep()

        host = f"[{launch.host}]" if ":" in launch.host else launch.host
        address = f"http://{host}:{listener.getsockname()[1]}"
        thread.start()
        threading.Thread(target=sweep, name="sweeper", daemon=True).start()
        warming = Job("Warming up", partial(warm_up, site, load(site, launch.config.model)))
        try:
            yield site, address
        finally:
            stopping.set()
            server.should_exit = True
            warming.cancel()
            site.close()
            warming.wait(_SECONDS_TO_STOP)
            thread.join()


def serve(launch: Launch) -> None:
    """Serve until interrupted or terminated."""
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) != signal.SIG_IGN:  # As under nohup.
            signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt), running(launch) as (_, address):
        login = f"Log in as {launch.login[0]}. " if launch.login else ""
        print(f"The app is at {address}\n{login}Ctrl+C stops it, and deletes what was uploaded.", flush=True)
        threading.Event().wait()
