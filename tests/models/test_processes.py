"""Each sampler, given the exact answer in place of a network, must give back the data's distribution."""

import pytest
import torch

from tabunite.models.paper.mlp import PaperMLP
from tabunite.processes import diffusion, discrete_flow, multinomial
from tabunite.processes.flow import euler_times, on_path
from tabunite.processes.slots import Slots

ROWS = 20_000
SLOTS = Slots([2, 5])
SHARES = torch.tensor([0.9, 0.1, 0.6, 0.25, 0.1, 0.05, 0.0])
KEPT = diffusion.kept_shares(diffusion.cosine_betas(1000))


@pytest.fixture
def random():
    return torch.Generator().manual_seed(0)


def exact_guess(one_hot, kept):
    return SLOTS.normalise(SHARES * multinomial.marginal(SLOTS, one_hot, kept))


def assert_shares(labels):
    torch.testing.assert_close(SLOTS.one_hot(labels).mean(0), SHARES, atol=0.012, rtol=0)


def test_slots_agree_with_a_softmax_for_each_column(random):
    logits = torch.randn(9, 7, generator=random) * 5
    by_column = torch.cat([part.softmax(1) for part in logits.split([2, 5], dim=1)], dim=1)
    torch.testing.assert_close(SLOTS.softmax(logits), by_column)
    assert_shares(SLOTS.draw(SHARES.expand(ROWS, -1), random))


def test_the_flows_velocity_leads_from_each_point_to_its_row():
    x_1 = torch.tensor([[2.0, -1.0]]).expand(50, -1)
    x_t, t, velocity = on_path(x_1, 10)
    torch.testing.assert_close(x_t + (1 - t) * velocity, x_1)


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_the_discrete_flow(noise, random):
    labels = SLOTS.draw_uniform(ROWS, random)
    for done, t in enumerate(euler_times(50, labels.device), 1):
        one_hot = SLOTS.one_hot(labels)
        moved = discrete_flow.transition(
            SLOTS, one_hot, exact_guess(one_hot, t), t, 1 / 50, noise * (done < 50)
        )
        labels = SLOTS.draw(moved, random)
    assert_shares(labels)


@pytest.mark.parametrize("eta", [0.0, 1.0])
def test_gaussian_diffusion(eta, random):
    x_t = torch.randn(ROWS, 1, generator=random)
    for t, before in diffusion.strides(1000, 200):
        kept = KEPT[t]
        clean = 3 + 0.25 * kept.sqrt() * (x_t - 3 * kept.sqrt()) / (0.25 * kept + 1 - kept)
        x_t = diffusion.reverse_step(x_t, clean, kept, KEPT[before], eta, random)
    assert (x_t.mean().item(), x_t.std().item()) == pytest.approx((3, 0.5), abs=0.02)


def test_the_multinomial_loss_is_least_at_the_truth_and_its_posterior_leads_back_to_it(random):
    x_0 = SLOTS.one_hot(SLOTS.draw(SHARES.expand(ROWS, -1), random))
    labels = SLOTS.draw_uniform(ROWS, random)
    one_hot = SLOTS.one_hot(labels)
    losses = [
        multinomial.step_loss(SLOTS, one_hot, x_0, guess, KEPT[500], KEPT[499]) for guess in (x_0, SHARES)
    ]
    assert abs(losses[0]) < 1e-7 < losses[1]
    for t, before in diffusion.strides(1000, 20):
        odds = multinomial.posterior(SLOTS, SLOTS.one_hot(labels), SHARES, KEPT[t], KEPT[before])
        labels = SLOTS.draw(odds, random)
    assert_shares(labels)


@pytest.mark.parametrize("times", [1, 5])
def test_the_folded_first_layer_is_the_same_function(times, random):
    network, x_t = PaperMLP(3, 16), torch.randn(20, 3, generator=random)
    t = torch.rand(times, 1, generator=random)
    folded, plain = network(x_t, t), network(x_t, t.repeat(20 // times, 1))
    torch.testing.assert_close(folded, plain)
    gradients = (
        torch.autograd.grad(each.square().sum(), list(network.parameters())) for each in (folded, plain)
    )
    torch.testing.assert_close(*gradients)
