import numpy as np
import pytest

torch = pytest.importorskip("torch")

from leafdx.methods.networks import deep_belief, layers, recurrent, siamese, training  # noqa: E402

RNG = np.random.default_rng(0)
PIXELS = RNG.integers(256, size=(8, 64 * 64 * 3), dtype=np.uint8)


def test_subnetwork_matches_published_table():
    table, values = {}, torch.zeros(2, 64 * 64 * 3)
    for name, layer in siamese.build_subnetwork().eval().named_children():
        values = layer(values)
        parameter_count = sum(
            part.numel() for part in layer.state_dict().values() if part.is_floating_point()
        )
        table[name] = tuple(values.shape[1:]), parameter_count
    expected = {
        "input": ((3, 64, 64), 0),
        "conv1": ((32, 64, 64), 896),
        "bn1": ((32, 64, 64), 128),
        "pool1": ((32, 16, 16), 0),
        "conv2": ((64, 16, 16), 18496),
        "bn2": ((64, 16, 16), 256),
        "pool2": ((64, 4, 4), 0),
        "flatten": ((1024,), 0),
        "output": ((64,), 65600),
    }
    assert [item for item in table.items() if item[0] in expected] == list(expected.items())
    assert sum(parameter_count for _, parameter_count in table.values()) == 85_376


def test_attention_multiplies_by_softmax():
    outputs = torch.tensor([[1.0, 1.0 + np.log(3)]])
    assert siamese.Attention()(outputs)[0].tolist() == pytest.approx([0.25, 0.75 * (1 + np.log(3))])


def test_fusing_preserves_vectors_and_logits_use_l1_distance():
    network = siamese.fit_siamese_network(PIXELS, np.arange(8) % 2, steps=4, seed=0)
    rows = torch.from_numpy(PIXELS).float()
    logits, vectors = network(rows)
    expected = network.offset - network.log_slope.exp() * torch.cdist(vectors, vectors, p=1)
    torch.testing.assert_close(logits, expected)
    torch.testing.assert_close(network.fuse_subnetwork()(rows), vectors)


def test_pair_loss_balances_positive_and_negative_pairs():
    labels = torch.tensor([0, 0, 1, 2, 3, 4])
    # A logit of 20 gives a loss of 20 on the negative pairs only; -20, on the positive pairs only.
    for logit in (20.0, -20.0):
        assert siamese.compute_pair_loss(torch.full((6, 6), logit), labels).item() == pytest.approx(10)


def test_augmentation_covers_dihedral_group():
    photo = torch.zeros(64, 64, 3)
    photo[16, 32], photo[16, 44] = 200, 100
    with training.use_torch_seed(0):
        augmented = layers.augment_pixels(photo.view(1, -1).repeat(100, 1))
    peak_indices = augmented.view(100, -1, 3)[..., 0].topk(2).indices
    y, x = peak_indices // 64, peak_indices % 64
    sides = torch.where(y[:, 0] == y[:, 1], y[:, 0], x[:, 0]) > 32
    orientations = zip(y.diff().flatten().tolist(), x.diff().flatten().tolist(), sides.tolist(), strict=True)
    assert len(set(orientations)) == 8


def test_population_scores_match_individual_networks():
    features = RNG.normal(size=(7, 12)).astype(np.float32)
    with training.use_torch_seed(0):
        members = [recurrent.RecurrentNetwork("lstm", features, 3, hidden_size=5).eval() for _ in range(4)]
    rows = torch.from_numpy(features)
    with torch.no_grad():
        weights = torch.stack(
            [torch.nn.utils.parameters_to_vector(member.parameters()) for member in members]
        )
        scores = recurrent.compute_population_scores(members[0], weights, members[0].build_sequence(rows))
        torch.testing.assert_close(scores, torch.stack([member(rows)[0].T for member in members]))


@pytest.mark.parametrize("is_gaussian", [True, False])
def test_rbm_fit_reduces_reconstruction_error(is_gaussian):
    with training.use_torch_seed(0):
        rows = torch.rand(4, 30).round().repeat(10, 1)
        rbm = deep_belief.RestrictedBoltzmannMachine(30, 16, is_gaussian)
        initial_error = (rbm.compute_visible_means(rbm.compute_hidden_means(rows)) - rows).square().mean()
        rbm.fit(rows, 1000)
    assert (
        rbm.compute_visible_means(rbm.compute_hidden_means(rows)) - rows
    ).square().mean() < initial_error / 3


def test_seed_context_restores_random_state():
    state = torch.get_rng_state()
    with training.use_torch_seed(3):
        torch.rand(5)
    assert torch.equal(torch.get_rng_state(), state)
