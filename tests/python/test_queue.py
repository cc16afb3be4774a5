"""Solves that are queued, and replayed in a CUDA graph."""

import numpy as np
import pytest
import scipy.sparse
from places import TorchPlace, need_gpu
from systems import METHODS, assert_close, direct, draw, system

import krylith


@pytest.mark.parametrize("method", METHODS)
def test_a_queued_solve_has_its_x_and_later_its_result(method, place):
    A, b = system(method)
    with krylith.Solver(method, place.dense(A), device=place.device) as solver:
        with pytest.raises(ValueError, match="no solve was queued"):
            solver.result()
        x = solver.queue(place.dense(b))
        assert_close(place.host(x), direct(A, b))
        solver.solve(place.dense(b), max_iterations=1)
        result = solver.result()
    assert result.solved
    assert result.x is x


def test_new_values_must_be_on_the_solvers_device(device):
    A, b = system("lsmr")
    with krylith.Solver("lsmr", A, device=device, updatable=True) as solver:
        if device == "cpu":
            assert_close(solver.queue(b, values=2 * A), direct(2 * A, b))
        else:
            with pytest.raises(ValueError, match="on the solver's device"):
                solver.queue(b, values=2 * A)


@pytest.mark.parametrize("form", ["dense", "sparse", "batch"])
def test_a_torch_graph_is_replayed_with_new_b_and_values(form):
    place = TorchPlace("cuda")
    torch, lead = place.torch, (5,) * (form == "batch")
    A, b = draw((*lead, 30, 8)), place.dense(draw((*lead, 30), seed=1))
    stored = place.sparse(scipy.sparse.csr_array(A)) if form == "sparse" else place.dense(A)
    values = place.dense(A.ravel() if form == "sparse" else A)
    with krylith.Solver("lsmr", stored, updatable=True) as solver:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            doubled = 2 * solver.queue(b, values=values)
        for seed in 2, 3:
            A, new_b = 10.0**seed * draw(A.shape, seed=seed), draw(b.shape, seed=seed + 5)
            values.copy_(place.dense(A).reshape(values.shape))
            b.copy_(place.dense(new_b))
            graph.replay()
            assert np.all(solver.result().solved)
            assert_close(place.host(doubled), 2 * (np.linalg.pinv(A) @ new_b[..., None])[..., 0])


def test_large_host_arrays_arrive_whole():
    """Each is several pinned buffers long, and ends within one."""
    need_gpu()
    diagonal = np.linspace(1, 2, 5_000_003)
    with krylith.Solver("minres", scipy.sparse.diags_array(diagonal), device="cuda") as solver:
        assert np.array_equal(solver.matvec(diagonal[::-1].copy()), diagonal * diagonal[::-1])
