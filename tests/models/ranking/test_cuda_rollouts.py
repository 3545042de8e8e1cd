from tests.models.routing.gpu.test_cuda import pytestmark, run

__all__ = ["pytestmark"]
SCRIPT = "tests.models.ranking.cuda_rollouts"


def test_the_simulator_draws_the_cpus_rollouts(solver):
    assert run("simulate", script=SCRIPT).split() == ["same"] * 3


def test_the_rollouts_compile_for_an_h100(solver):
    assert run("compile_for_h100", False, SCRIPT).count(".target sm_90") == 2
