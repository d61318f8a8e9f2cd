import math
import tomllib

import numpy as np
import pytest
import torch
from helpers import ROOT
from torch.distributions import Categorical, Normal, kl_divergence

from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.models.topic_discourse.train.network import Latents, Matching
from replygraph.models.topic_discourse.train.task import hinge, latent_losses, mutual_information

COUNTS = torch.tensor([[2.0, 0, 1, 0], [0, 1, 0, 3], [1, 1, 0, 0]])
CONTEXTS = torch.tensor([[2.0, 1, 1, 3], [4, 1, 0, 0]])
CONTEXT_OF = torch.tensor([0, 0, 1])


def recipe(name):
    return TopicConfig(**tomllib.loads((ROOT / f"recipes/topic-discourse/{name}.toml").read_text()))


@pytest.fixture
def latents():
    torch.manual_seed(0)
    config = TopicConfig(topics=3, roles=2, width=5, normalise=False)
    return Latents(config, CONTEXTS.sum(0), torch.ones(4, dtype=torch.bool), None).eval()


@pytest.mark.parametrize(
    ("name", "topics", "roles", "cut"), [("paper-cmv", 50, 5, 15), ("paper-dialogues", 10, 3, 1)]
)
def test_the_papers_recipes_have_its_settings(name, topics, roles, cut):
    config = recipe(name)
    assert (config.topics, config.roles, config.min_count) == (topics, roles, cut)
    assert (config.margin, config.gamma, config.batch, config.dropout) == (10, 0.5, 32, 0.5)
    assert (config.optimiser, config.learning_rate, config.epochs) == ("sgd", 0.1, 200)
    assert not any([config.idf_weighting, config.normalise, config.function_words, config.extras])


def test_z_depends_on_the_utterance_and_on_its_context_but_d_on_the_utterance_alone(latents):
    bags = COUNTS[[0, 1, 0]]
    z, d = latents.draw(latents(bags, bags, CONTEXTS, CONTEXT_OF))
    assert not torch.allclose(z[0], z[1], atol=0.01)
    assert not torch.allclose(z[0], z[2], atol=0.01)
    assert torch.allclose(d[0], d[2])


def test_roles_are_drawn_with_the_probabilities_of_their_logits(latents):
    bags = COUNTS[[0] * 4000]
    posterior = latents(bags, bags, CONTEXTS, torch.zeros(4000, dtype=torch.int64))
    _, d = latents.train().draw(posterior)
    share = (d.argmax(1) == 0).float().mean().item()
    assert share == pytest.approx(posterior.role_logits.softmax(-1)[0, 0].item(), abs=0.03)


def test_the_losses_are_the_negative_bounds_written_out_slowly(latents):
    posterior = latents(COUNTS, COUNTS, CONTEXTS, CONTEXT_OF)
    z, d = posterior.mean, torch.eye(2)[[0, 1, 1]]
    targets = {"counts": COUNTS.to_sparse(), "context_counts": CONTEXTS.to_sparse()}
    losses = latent_losses(latents, posterior, z, d, context_of=CONTEXT_OF, **targets)

    by_topic = (latents.theta(z) @ latents.topic_logits()).softmax(-1)
    by_role = latents.role_log_probabilities().exp()[[0, 1, 1]]
    z_cost = kl_divergence(Normal(posterior.mean, posterior.log_sigma.exp()), Normal(0.0, 1.0))
    d_cost = kl_divergence(Categorical(logits=posterior.role_logits), Categorical(torch.ones(2)))
    expected = {
        "topics": z_cost.sum(1) - (CONTEXTS[CONTEXT_OF] * by_topic.log()).sum(1),
        "roles": d_cost - (COUNTS * by_role.log()).sum(1),
        "reconstruction": -(COUNTS * ((by_topic + by_role) / 2).log()).sum(1),
    }
    for name, values in expected.items():
        assert losses[name].item() == pytest.approx(values.mean().item(), rel=1e-4)


def test_mutual_information_is_zero_for_independent_roles_and_greatest_for_tied_ones():
    theta = torch.eye(2)[[0, 0, 1, 1]]
    assert mutual_information(theta, torch.eye(2)[[0, 1, 0, 1]]).item() == pytest.approx(
        0, abs=1e-6
    )
    assert mutual_information(theta, theta).item() == pytest.approx(math.log(2), abs=1e-6)


def test_the_hinge_sums_over_the_real_negatives():
    scores, real = torch.tensor([[1.0, 4, -20, 99]]), torch.tensor([[1.0, 1, 1, 0]])
    assert hinge(scores, real, torch.tensor([1]), margin=10).item() == 7


@pytest.mark.parametrize("gamma", [0, 0.25, 1])
def test_gamma_mixes_the_two_bilinear_scores(gamma):
    torch.manual_seed(0)
    matching = Matching(TopicConfig(topics=3, roles=2, gamma=gamma, score_scale=1), None)
    for matrix in matching.parameters():
        torch.nn.init.normal_(matrix)
    z, d = torch.randn(1, 3, 3), torch.rand(1, 3, 2)
    expected = [
        gamma * z[0, 0] @ matching.topic_matrix @ z[0, q]
        + (1 - gamma) * d[0, 0] @ matching.role_matrix @ d[0, q]
        for q in (1, 2)
    ]
    scores = matching(z, d, torch.tensor([[0.0, 1, 1]])).scores
    np.testing.assert_allclose(scores[0].detach(), torch.stack(expected).detach(), atol=1e-5)
