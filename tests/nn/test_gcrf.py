import itertools

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from spacy_dpr.graph import OPEN, SKIPPED
from spacy_dpr.nn.forest import Forest
from spacy_dpr.nn.gcrf import GCRF

LABELS = 3
clauses = st.tuples(st.integers(0, 3), st.sampled_from([OPEN, OPEN, SKIPPED, 1, 2]))
graphs = st.lists(clauses, max_size=4).filter(lambda graph: sum(n for n, _ in graph) <= 6)


def build(batch, turns=None, device="cpu"):
    flat = [clause for graph in batch for clause in graph]
    return Forest.build(
        lengths=[length for length, _ in flat],
        roles=[role for _, role in flat],
        clause_counts=[len(graph) for graph in batch],
        causal_turns=turns,
        device=device,
    )


def random_problem(batch, seed):
    torch.manual_seed(seed)
    gcrf = GCRF(LABELS).double().requires_grad_(False)
    gcrf.horizontal.normal_(std=2)
    gcrf.vertical.normal_(std=2)
    nodes = sum(length for graph in batch for length, _ in graph)
    allowed = torch.rand(nodes, LABELS) < 0.5
    allowed[torch.arange(nodes), torch.randint(LABELS, (nodes,))] = True
    return gcrf, torch.randn(nodes, LABELS).double(), allowed


def enumerate_paths(gcrf, graph, emissions, allowed):
    """Score every allowed labelling by the paper's equation 3."""
    horizontal, vertical, unary = (
        gcrf.horizontal.tolist(),
        gcrf.vertical.tolist(),
        emissions.tolist(),
    )
    choices = [row.nonzero().flatten().tolist() for row in allowed]
    paths, totals = list(itertools.product(*choices)), []
    for path in paths:
        total, chain, start = sum(unary[node][label] for node, label in enumerate(path)), [], 0
        for length, role in graph:
            labels, start = path[start : start + length], start + length
            total += sum(horizontal[a][b] for a, b in itertools.pairwise(labels))
            if length and role != SKIPPED:
                chain.append(labels[0] if role == OPEN else role)
        totals.append(total + sum(vertical[a][b] for a, b in itertools.pairwise(chain)))
    return torch.tensor(paths, dtype=torch.long), torch.tensor(totals, dtype=torch.float64)


@given(st.lists(graphs, min_size=1, max_size=3), st.integers(0, 999), st.booleans())
@example([[]], 0, False)
@example([[(0, OPEN)], [(1, OPEN)], [(2, OPEN)], [(3, OPEN)]], 1, False)
@example([[(2, 1), (1, 2), (3, 1)]], 2, True)
@example([[(2, SKIPPED), (3, SKIPPED)], []], 3, True)
@example([[(1, OPEN)] * 4, [(1, OPEN)]], 4, False)
@example([[(2, OPEN), (1, SKIPPED), (1, 2), (2, OPEN)]], 5, True)
def test_inference_equals_enumeration(batch, seed, masked):
    gcrf, emissions, allowed = random_problem(batch, seed)
    forest, mask = build(batch), allowed if masked else None
    likelihood = gcrf.log_likelihood(emissions, forest, allowed=allowed)
    partition = gcrf.log_partition(emissions, forest, allowed=mask)
    marginals = gcrf.log_marginals(emissions, forest, allowed=mask).exp()
    best = gcrf.best_path(emissions, forest, allowed=mask)
    start = 0
    for index, graph in enumerate(batch):
        nodes = slice(start, start := start + sum(length for length, _ in graph))
        free = enumerate_paths(gcrf, graph, emissions[nodes], torch.ones_like(allowed[nodes]))
        gold = enumerate_paths(gcrf, graph, emissions[nodes], allowed[nodes])
        torch.testing.assert_close(likelihood[index], gold[1].logsumexp(0) - free[1].logsumexp(0))
        paths, totals = gold if masked else free
        torch.testing.assert_close(partition[index], totals.logsumexp(0))
        assert best[nodes].tolist() == paths[totals.argmax()].tolist()
        chosen = paths[..., None] == torch.arange(LABELS)
        torch.testing.assert_close(
            marginals[nodes], (chosen * totals.softmax(0)[:, None, None]).sum(0)
        )


@given(graphs, st.integers(0, 999))
def test_causal_turns_are_decoded_as_if_each_were_last(graph, seed):
    gcrf, emissions, _ = random_problem([graph], seed)
    turns = [index // 2 for index in range(len(graph))]
    for infer in (gcrf.log_marginals, gcrf.best_path):
        causal, start = infer(emissions, build([graph], turns)), 0
        for count in range(2, len(graph) + 2, 2):
            end = sum(length for length, _ in graph[:count])
            alone = infer(emissions[:end], build([graph[:count]]))
            torch.testing.assert_close(causal[start:end], alone[start:])
            start = end


def test_gradient_is_the_difference_of_marginals_and_is_finite_under_masks():
    batch = [[(3, OPEN), (2, 1), (1, SKIPPED)], [(1, OPEN)], []]
    gcrf, emissions, allowed = random_problem(batch, 0)
    gcrf.requires_grad_(True)
    emissions.requires_grad_(True)
    forest = build(batch)
    gcrf.log_likelihood(emissions, forest, allowed=allowed).sum().backward()
    gold, free = (
        gcrf.log_marginals(emissions, forest, allowed=mask).exp() for mask in (allowed, None)
    )
    torch.testing.assert_close(emissions.grad, gold - free)
    assert all(parameter.grad.isfinite().all() for parameter in gcrf.parameters())


def test_tied_scores_still_give_a_best_path():
    gcrf = GCRF(2).requires_grad_(False)
    gcrf.horizontal.copy_(1 - torch.eye(2))
    path = gcrf.best_path(torch.zeros(3, 2), build([[(3, OPEN)]]))
    assert path.tolist() in ([0, 1, 0], [1, 0, 1])


def test_every_tensor_is_made_on_the_inputs_device():
    forest = build([[(3, OPEN), (2, 1)], [(1, SKIPPED)]], device="meta")
    gcrf, emissions = GCRF(LABELS).to("meta"), torch.zeros(6, LABELS, device="meta")
    results = [
        gcrf.log_likelihood(emissions, forest, allowed=emissions > 0),
        gcrf.log_marginals(emissions, forest),
        gcrf.best_path(emissions, forest),
    ]
    assert [result.device.type for result in results] == ["meta"] * 3


def test_wrong_shapes_are_named():
    forest = build([[(2, OPEN)]])
    with pytest.raises(ValueError, match=r"shape \(2, 3\), got \(5, 3\)"):
        GCRF(3).best_path(torch.zeros(5, 3), forest)
    with pytest.raises(ValueError, match="boolean mask"):
        GCRF(3).log_likelihood(torch.zeros(2, 3), forest, allowed=torch.ones(2, 3))
    with pytest.raises(ValueError, match="expected 3 lengths"):
        Forest.build(lengths=[1], roles=[OPEN], clause_counts=[3])
