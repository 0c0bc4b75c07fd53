"""The networks that are trained with PyTorch. Only a method's `fit` imports the submodules."""

import math

from leafdx.runtime.errors import require_extra

EMBEDDING_WIDTH = 64  # of the Siamese subnetwork; defined here to be importable without PyTorch


def require_torch(method: str, module: str = "torch") -> None:
    """Raise an error that names the extra if ``module``, which training ``method`` needs, is missing."""
    require_extra(module, "torch", f"Training with --method {method}")


def reduce_fold_budget(steps: int) -> int:
    """Return the number of training steps for a cross-validation fold."""
    return math.ceil(steps / 3)
