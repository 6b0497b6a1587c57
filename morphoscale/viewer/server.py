"""The application, and a server for it on the loopback interface."""

import mimetypes
import os
import secrets
import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from morphoscale.errors import InputError, MorphoscaleError
from morphoscale.store.location import Location
from morphoscale.viewer import editing, outlines, routes
from morphoscale.viewer.guard import Guard
from morphoscale.viewer.open_run import OpenRun

_HOST = "127.0.0.1"


class Viewer:
    """It listens from the start, and answers once `serve` is called. Port 0 is any free one."""

    def __init__(self, root: Location, port: int = 0) -> None:
        run, token = OpenRun(root), secrets.token_urlsafe(18)
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise InputError(f"Port {port}: {cause}. Choose another with --port.") from None
        self.port: int = self._socket.getsockname()[1]
        self.url = f"http://{_HOST}:{self.port}/{token}/"
        config = uvicorn.Config(
            Guard(create_app(run), token),
            log_config=None,
            access_log=False,  # it would hold the token
            proxy_headers=False,
            lifespan="off",
            ws="none",
        )
        self._server = uvicorn.Server(config)
        outlines.compile_kernels()

    def serve(self) -> None:
        """Until `stop` is called, or the process is interrupted."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def create_app(run: OpenRun) -> FastAPI:
    app = FastAPI(
        openapi_url=None,  # its pages load scripts from the internet
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.run = run
    for kind in (MorphoscaleError, OSError):
        app.add_exception_handler(kind, _explain)
    app.include_router(routes.router)
    app.include_router(editing.router)
    # Windows may have scripts registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _explain(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 400 if isinstance(error, InputError) else 500)
