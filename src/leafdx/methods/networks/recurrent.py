"""The LSTM and the GRU, and the gradient-free search for an LSTM's weights."""

import numpy as np
import torch
from torch import Tensor, nn

from leafdx.methods.networks.layers import Standardization
from leafdx.methods.networks.training import select_device
from leafdx.optimizers import OptimizationResult, minimise

SEQUENCE_LENGTH = 3
_POSITION_BOUND = 5.0  # Blue Monkey's initial velocities are up to 1, whatever the bounds
_MAX_OBJECTIVE_ROW_COUNT = 1536  # the objective uses one fixed random subset of the examples


class RecurrentNetwork(nn.Module):
    """One recurrent layer, and a linear layer on its last output."""

    def __init__(self, cell: str, features: np.ndarray, class_count: int, hidden_size: int = 64) -> None:
        super().__init__()
        self.standardization = Standardization(features)
        self.dropout = nn.Dropout(0.15)
        self.cell = {"lstm": nn.LSTM, "gru": nn.GRU}[cell](features.shape[1] // SEQUENCE_LENGTH, hidden_size)
        self.head = nn.Linear(hidden_size, class_count)

    def build_sequence(self, rows: Tensor) -> Tensor:
        """Map rows (n, feature_count) to inputs (SEQUENCE_LENGTH, n, feature_count / SEQUENCE_LENGTH)."""
        rows = self.dropout(self.standardization(rows))
        return rows.view(-1, SEQUENCE_LENGTH, self.cell.input_size).transpose(0, 1)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        last_output = self.cell(self.build_sequence(rows))[0][-1]
        return self.head(last_output), last_output


def compute_population_scores(network: RecurrentNetwork, weights: Tensor, sequence: Tensor) -> Tensor:
    """Return the scores (member_count, class_count, n) of ``network`` under each row of ``weights``.

    The input weights of all members are applied in one matrix product, which dominates the run time.
    """
    shapes = [parameter.shape for parameter in network.parameters()]
    parts = weights.split([shape.numel() for shape in shapes], dim=1)
    input_weights, recurrent_weights, input_bias, recurrent_bias, head_weights, head_bias = (
        part.reshape(len(weights), shape[0], -1) for part, shape in zip(parts, shapes, strict=True)
    )
    input_weights, bias = input_weights.flatten(0, 1), (input_bias + recurrent_bias).flatten(0, 1)
    output = state = None
    for inputs in sequence:
        gates = torch.addmm(bias, input_weights, inputs.T).view(len(weights), -1, len(inputs))
        if output is not None:
            gates.baddbmm_(recurrent_weights, output)
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
        update = input_gate.sigmoid_() * candidate.tanh_()
        state = update if state is None else update.addcmul_(forget_gate.sigmoid_(), state)
        output = output_gate.sigmoid_() * state.tanh()
    assert output is not None
    return torch.baddbmm(head_bias, head_weights, output)


class WeightObjective:
    """The cross-entropy of each member of a population. Unlike the paper's error rate, it has no plateaus.

    A position encodes all the weights. With ``refine``, it is an offset from the current weights of
    ``network``, within a tenth of the range.
    """

    def __init__(
        self, network: RecurrentNetwork, features: np.ndarray, labels: np.ndarray, refine: bool
    ) -> None:
        device, rows = select_device(), torch.randperm(len(labels))[:_MAX_OBJECTIVE_ROW_COUNT].numpy()
        self.network = network.eval().requires_grad_(False)
        sequence = network.build_sequence(torch.from_numpy(features[rows]).float())
        self.sequence = sequence.contiguous().to(device)
        self.labels = torch.from_numpy(labels[rows]).long().to(device)
        weights = nn.utils.parameters_to_vector(network.parameters()).to(device)
        self.origin = weights if refine else torch.zeros_like(weights)
        limits = torch.cat([_compute_weight_limits(*item) for item in network.named_parameters()])
        self.scales = limits.to(device) * (0.1 if refine else 1) / _POSITION_BOUND

    def decode_weights(self, positions: np.ndarray) -> Tensor:
        return torch.tensor(positions, device=self.scales.device).mul_(self.scales).add_(self.origin)

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        batch_size = max(1, 512 // self.network.cell.hidden_size)  # bounds the gates to tens of megabytes
        costs = []
        for weights in self.decode_weights(positions).split(batch_size):
            scores = compute_population_scores(self.network, weights, self.sequence)
            labels = self.labels.expand(len(weights), -1)
            costs.append(nn.functional.cross_entropy(scores, labels, reduction="none").mean(dim=1))
        return torch.cat(costs).cpu().numpy()


def search_weights(
    objective: WeightObjective, method: str, population: int, evaluations: int, seed: int
) -> OptimizationResult:
    """Minimise ``objective``, and assign the best weights to its network."""
    bound = np.full(len(objective.scales), _POSITION_BOUND, np.float32)
    result = minimise(
        objective,
        -bound,
        bound,
        method=method,
        population=population,
        evaluations=evaluations,
        seed=seed,
        start=np.zeros_like(bound) if objective.origin.any() else None,
    )
    nn.utils.vector_to_parameters(objective.decode_weights(result.best).cpu(), objective.network.parameters())
    return result


def _compute_weight_limits(name: str, parameter: Tensor) -> Tensor:
    """Return each weight's maximum magnitude: enough to saturate a gate or a class probability."""
    limit = 1.0 if parameter.ndim == 1 else (4 if name.startswith("head") else 1) / parameter.shape[1] ** 0.5
    return torch.full((parameter.numel(),), limit)
