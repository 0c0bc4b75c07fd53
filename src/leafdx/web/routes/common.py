"""The parameters, dependencies and responses that the routes share."""

import re
from collections.abc import Callable
from typing import Annotated
from urllib.parse import quote

from anyio import to_thread
from fastapi import Depends, Path, Query, Request, Response

from leafdx.projects.background_training import BackgroundTrainer
from leafdx.projects.repository import ProjectRepository
from leafdx.training.trained_model import TrainedModel
from leafdx.web.schemas.common import MAX_INTEGER

Id = Annotated[int, Path(ge=0, le=MAX_INTEGER)]
Count = Annotated[int, Query(ge=0, le=MAX_INTEGER)]


async def _get_repository(request: Request) -> ProjectRepository:
    return request.app.state.repository


RepositoryDependency = Annotated[ProjectRepository, Depends(_get_repository)]


def _open_project(project: str, repository: RepositoryDependency) -> BackgroundTrainer:
    return repository.open_project(project)


TrainerDependency = Annotated[BackgroundTrainer, Depends(_open_project)]


async def run_cpu_bound[T](request: Request, function: Callable[[], T]) -> T:
    """Limit the concurrency of CPU-bound work, to bound memory and keep other routes responsive."""
    return await to_thread.run_sync(function, limiter=request.app.state.cpu_limiter)


def create_download_response(content: bytes, filename: str) -> Response:
    encoded_filename = quote(re.sub(r'[\\/:*?"<>|]', "-", filename))
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{encoded_filename}"}
    return Response(content, media_type="application/octet-stream", headers=headers)


def create_app_response(model: TrainedModel, name: str) -> Response:
    from leafdx.serialization.app_export import build_app_zip

    return create_download_response(build_app_zip(model), f"{name} phone app.zip")
