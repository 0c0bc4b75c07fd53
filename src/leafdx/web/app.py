"""The application: routers, static pages and exception handlers."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from anyio import CapacityLimiter
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from leafdx.projects.errors import ConflictError, NotFoundError, NotReadyError, ProjectError
from leafdx.projects.repository import ProjectRepository
from leafdx.runtime.concurrency import get_cpu_count
from leafdx.runtime.errors import LeafdxError
from leafdx.training.trained_model import TrainedModel
from leafdx.web.routes import classes, diagnosis, items, labelling, projects, results, sheets, summaries
from leafdx.web.schemas.common import ERROR_CODE_KEY, ERROR_MESSAGE_KEY, ERROR_VALUES_KEY
from leafdx.web.security import AccessPolicy, SecurityMiddleware

_STATIC_DIRECTORY = Path(__file__).parent / "static"
_STATUS_CODES = {NotFoundError: 404, NotReadyError: 409, ConflictError: 409, LeafdxError: 422, OSError: 507}
_OS_ERROR_TEMPLATE = (
    "A file cannot be used on the computer that runs leafdx: {}. Check that its disk has room and that no "
    "other program has the file open, then try again."
)
_DOCS_HINT = "The API is described at /docs."
_API_DESCRIPTION = (
    "The web app uses only these endpoints. An error has a status of 400 or more, and a `detail` that "
    "says what to do; a common one also has a stable `code`. If the server printed a token, "
    "send it as `Authorization: Bearer TOKEN`."
)


def create_app(repository: ProjectRepository, model: TrainedModel, access: AccessPolicy) -> FastAPI:
    """``model`` serves the home page. The app's shutdown closes ``repository``."""

    @asynccontextmanager
    async def manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        repository.close()

    app = FastAPI(
        title="leafdx",
        version=version("leafdx"),
        description=_API_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=manage_lifespan,
    )
    app.state.repository, app.state.model = repository, model
    app.state.cpu_limiter = CapacityLimiter(get_cpu_count() + 1)
    app.add_middleware(SecurityMiddleware, access=access)
    for module in (diagnosis, projects, classes, items, labelling, results, sheets, summaries):
        app.include_router(module.router, prefix="/api")
    for error_type in _STATUS_CODES:
        app.add_exception_handler(error_type, _handle_error)
    app.add_exception_handler(400, _handle_parse_error)
    app.add_exception_handler(RequestValidationError, _handle_validation_error)
    mimetypes.add_type("text/javascript", ".js")  # Windows may map it to text/plain, which browsers reject
    app.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY))
    for path in ("/", "/docs"):
        app.add_route(path, lambda _: FileResponse(_STATIC_DIRECTORY / "index.html"), include_in_schema=False)
    return app


async def _handle_error(request: Request, error: Exception) -> JSONResponse:
    status = next(code for error_type, code in _STATUS_CODES.items() if isinstance(error, error_type))
    body: dict[str, object] = {ERROR_MESSAGE_KEY: str(error)}
    if isinstance(error, OSError):
        body = {ERROR_MESSAGE_KEY: _OS_ERROR_TEMPLATE.format(error), ERROR_CODE_KEY: "disk_error"}
        body[ERROR_VALUES_KEY] = {"reason": str(error)}
    elif isinstance(error, ProjectError):
        body |= {ERROR_CODE_KEY: error.code, ERROR_VALUES_KEY: error.values}
    return JSONResponse(body, status)


async def _handle_parse_error(request: Request, error: Exception) -> JSONResponse:
    """FastAPI also reports status 400 when it cannot spool an upload to a temporary file."""
    assert isinstance(error, HTTPException)
    if isinstance(error.__cause__, OSError):
        return await _handle_error(request, error.__cause__)
    return JSONResponse({ERROR_MESSAGE_KEY: f"{error.detail.rstrip('.')}. {_DOCS_HINT}"}, 400)


async def _handle_validation_error(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    details = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:5])
    return JSONResponse({ERROR_MESSAGE_KEY: f"{details}. {_DOCS_HINT}"}, 422)
