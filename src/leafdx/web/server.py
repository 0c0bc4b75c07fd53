"""The listening socket and the ASGI server."""

import asyncio
import logging
import socket

import uvicorn
from fastapi import FastAPI
from PIL import Image

from leafdx.data.samples import Sample
from leafdx.photos.decoding import encode_thumbnail
from leafdx.runtime.errors import LeafdxError
from leafdx.training.trained_model import TrainedModel

logger = logging.getLogger(__name__)


def bind_socket(host: str, port: int) -> socket.socket:
    """Bind before the server starts, so that its URL is printed only if the port is available."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    is_dual_stack = host == "::" and socket.has_dualstack_ipv6()  # the printed URLs use IPv4
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=is_dual_stack)
    except OSError as error:
        raise LeafdxError(
            f"Cannot listen on --host={host} --port={port}: {error.strerror}. Expected an unused port, "
            "and an address of this computer or 0.0.0.0 for all."
        ) from error
    # Connections inherit this option. Without it, a response body is delayed by 40 ms after its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def warm_up_model(model: TrainedModel) -> None:
    """Load the backbone, so that its download shows in the terminal and does not delay the first request."""
    if model.kind == "photos":
        sample = Sample("blank", encode_thumbnail(Image.new("RGB", (8, 8))))
        try:
            list(model.pipeline.predict_samples([sample]))
        except LeafdxError as error:
            logger.warning("Photo diagnosis is unavailable; spectra are unaffected. %s", error)


def create_server(app: FastAPI) -> uvicorn.Server:
    """The access log is disabled, because a URL may contain the token."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=3,
    )
    logging.getLogger("uvicorn.error").addFilter(_filter_cancellations)
    return uvicorn.Server(config)


def _filter_cancellations(record: logging.LogRecord) -> bool:
    """Drop the traceback that uvicorn logs for each request that Ctrl+C cancels."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
