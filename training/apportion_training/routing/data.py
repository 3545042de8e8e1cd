"""The kernels' view of an instance of any problem that the message-passing policy serves."""

from apportion.instances import Instance
from apportion_models.registry import PROBLEMS
from apportion_models.routing.data import ProblemData
from apportion_models.routing.fleet.problem import FleetProblem
from apportion_models.routing.policy.problem import PolicyProblem


def compile_data(instance: Instance) -> ProblemData:
    problem = PROBLEMS[instance.problem]
    if isinstance(problem, FleetProblem):
        return problem.view.problem_data(*problem.views_of([instance]))
    assert isinstance(problem, PolicyProblem)
    return problem.problem_data(instance)
