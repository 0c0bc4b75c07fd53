"""An LSTM on handcrafted features, whose weights a metaheuristic finds or refines.

After Das, Mishra, Tiwar and Panda, "Optimal Trained Deep LSTM Model for Detecting Plant Leave Diseases".
The paper does not specify how the search is initialized, so ``start`` offers both interpretations.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

import numpy as np
from annotated_types import Interval

from leafdx.methods.base import Count, Method
from leafdx.methods.photos.base import NetworkEstimator
from leafdx.optimizers.minimization import MIN_POPULATION_SIZE, OPTIMIZERS, validate_budget
from leafdx.photos.handcrafted import HandcraftedExtractor

if TYPE_CHECKING:
    from torch import nn

# The defaults of hidden, population and evaluations. A search from random weights needs a small network.
_DEFAULT_SIZES = {"gradient": (64, 24, 480), "random": (4, 60, 12_000)}


@dataclass(eq=False)
class LstmEstimator(NetworkEstimator):
    """A search sets ``history_`` and ``evaluations_``, as in `OptimizationResult`."""

    # "adam" is gradient training without a search, and "none" keeps the weights of ``start``.
    optimizer: Literal[*OPTIMIZERS, "adam", "none"] = "si-bmo"  # type: ignore[valid-type]
    start: Literal["gradient", "random"] = "gradient"
    hidden: Annotated[int, Interval(ge=1, le=512)] | None = None
    population: Annotated[int, Interval(ge=MIN_POPULATION_SIZE, le=1000)] | None = None
    evaluations: Count | None = None

    stored_keys: ClassVar[Mapping[str, str]] = {"history_": "history_", "evaluations_": "evaluations_"}
    method_name = "lstm"

    def validate_settings(self) -> None:
        validate_budget(*self._resolve_sizes()[1:])
        super().validate_settings()

    def fit_network(self, features: np.ndarray, labels: np.ndarray) -> nn.Module:
        from leafdx.methods.networks.recurrent import RecurrentNetwork, WeightObjective, search_weights
        from leafdx.methods.networks.training import train_on_features

        hidden_size, population, evaluations = self._resolve_sizes()
        network = RecurrentNetwork("lstm", features, int(labels.max()) + 1, hidden_size)
        if self.start == "gradient" or self.optimizer == "adam":
            train_on_features(network, features, labels, self.steps)
        if self.optimizer in OPTIMIZERS:
            objective = WeightObjective(network, features, labels, refine=self.start == "gradient")
            result = search_weights(objective, self.optimizer, population, evaluations, self.seed)
            self.history_, self.evaluations_ = result.history, result.evaluations
        return network

    def create_fold_estimator(self) -> Self:
        """Reduce only the search's budget, since gradient training is fast."""
        _, population, evaluations = self._resolve_sizes()
        return replace(self, evaluations=max(population, evaluations // 3))

    def _resolve_sizes(self) -> list[int]:
        pairs = zip((self.hidden, self.population, self.evaluations), _DEFAULT_SIZES[self.start], strict=True)
        return [default if value is None else value for value, default in pairs]


METHOD = Method(HandcraftedExtractor, LstmEstimator)
