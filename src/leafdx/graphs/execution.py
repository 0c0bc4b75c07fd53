"""Running ONNX graphs."""

import os

# ONNX Runtime reads this at import, when it would write a device id and queue a telemetry event.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as _state

from leafdx.runtime.errors import LeafdxError

_CUDA_PROVIDER = "CUDAExecutionProvider"
_LOAD_ERRORS = (
    _state.Fail,
    _state.InvalidArgument,
    _state.InvalidGraph,
    _state.InvalidProtobuf,
    _state.NotImplemented,
)


def create_session(graph: bytes, *, gpu: bool = False) -> onnxruntime.InferenceSession:
    """Return a session that runs on the calling thread, so that callers can parallelize over inputs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    try:
        providers = [_CUDA_PROVIDER] * gpu + ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(graph, options, providers)
    except _LOAD_ERRORS as error:
        raise LeafdxError(
            f"The model holds an ONNX graph that cannot be run ({error}). Train it again."
        ) from error
    if not gpu:  # the session retains the graph, 22 MB for a backbone, only to fall back from a GPU
        session.disable_fallback()
        session._model_bytes = None
    return session


def has_gpu(session: onnxruntime.InferenceSession | None = None) -> bool:
    """Return whether the CUDA provider is installed or, given a ``session``, active in it."""
    return _CUDA_PROVIDER in (session.get_providers() if session else onnxruntime.get_available_providers())
