"""Every problem that can be solved, by the name that its instances and its bundle carry."""

from apportion_models.chain import TiltedChain
from apportion_models.knapsack import KnapsackProblem
from apportion_models.problem import Problem
from apportion_models.routing import RoutingProblem
from apportion_models.search.fleets import FleetSearch
from apportion_models.search.plans import PlanSearch
from apportion_models.search.selections import QuotaSearch, SelectionSearch
from apportion_models.search.tours import TourSearch

PROBLEMS: dict[str, Problem] = {
    "tsp": RoutingProblem(maximises=False, search=TourSearch),
    "orienteering": RoutingProblem(maximises=True, search=SelectionSearch),
    "prize_collecting": RoutingProblem(maximises=False, search=QuotaSearch),
    "stochastic_prize_collecting": RoutingProblem(maximises=False, search=PlanSearch),
    "vehicle_routing": RoutingProblem(maximises=False, search=FleetSearch),
    # Its search is exact, and takes no samples.
    "knapsack": KnapsackProblem(maximises=True, search=TiltedChain),
}
