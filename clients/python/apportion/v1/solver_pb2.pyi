import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Method(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    METHOD_UNSPECIFIED: _ClassVar[Method]
    METHOD_POLICY: _ClassVar[Method]
    METHOD_TILTED: _ClassVar[Method]
    METHOD_SEARCH: _ClassVar[Method]

class Allocation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ALLOCATION_UNSPECIFIED: _ClassVar[Allocation]
    ALLOCATION_LEARNED: _ClassVar[Allocation]
    ALLOCATION_EVEN: _ClassVar[Allocation]

class Rounding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROUNDING_UNSPECIFIED: _ClassVar[Rounding]
    ROUNDING_NEAREST: _ClassVar[Rounding]
    ROUNDING_CEILING: _ClassVar[Rounding]
    ROUNDING_ATT: _ClassVar[Rounding]
    ROUNDING_GEO: _ClassVar[Rounding]
    ROUNDING_TENTHS: _ClassVar[Rounding]
    ROUNDING_THOUSANDTHS: _ClassVar[Rounding]

class StopReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STOP_REASON_UNSPECIFIED: _ClassVar[StopReason]
    STOP_REASON_COMPLETE: _ClassVar[StopReason]
    STOP_REASON_SAMPLE_BUDGET: _ClassVar[StopReason]
    STOP_REASON_TIME_LIMIT: _ClassVar[StopReason]
    STOP_REASON_DEADLINE: _ClassVar[StopReason]
    STOP_REASON_SHUTDOWN: _ClassVar[StopReason]
    STOP_REASON_CANCELLED: _ClassVar[StopReason]
    STOP_REASON_TARGET: _ClassVar[StopReason]

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_UNREACHABLE: _ClassVar[Reason]
    REASON_NO_ROOM: _ClassVar[Reason]
    REASON_NOT_WORTH_IT: _ClassVar[Reason]
    REASON_WINDOW: _ClassVar[Reason]
    REASON_CAPACITY: _ClassVar[Reason]
    REASON_SKILLS: _ClassVar[Reason]
    REASON_MAX_DURATION: _ClassVar[Reason]
    REASON_MAX_LENGTH: _ClassVar[Reason]
    REASON_NO_VEHICLE: _ClassVar[Reason]

class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATUS_UNSPECIFIED: _ClassVar[Status]
    STATUS_SOLVED: _ClassVar[Status]
    STATUS_INVALID: _ClassVar[Status]
    STATUS_INFEASIBLE: _ClassVar[Status]
    STATUS_NOT_FOUND: _ClassVar[Status]
    STATUS_VALID: _ClassVar[Status]
    STATUS_PARTIAL: _ClassVar[Status]

class VisitKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VISIT_KIND_UNSPECIFIED: _ClassVar[VisitKind]
    VISIT_KIND_START: _ClassVar[VisitKind]
    VISIT_KIND_DELIVERY: _ClassVar[VisitKind]
    VISIT_KIND_PICKUP: _ClassVar[VisitKind]
    VISIT_KIND_RELOAD: _ClassVar[VisitKind]
    VISIT_KIND_BREAK: _ClassVar[VisitKind]
    VISIT_KIND_END: _ClassVar[VisitKind]
METHOD_UNSPECIFIED: Method
METHOD_POLICY: Method
METHOD_TILTED: Method
METHOD_SEARCH: Method
ALLOCATION_UNSPECIFIED: Allocation
ALLOCATION_LEARNED: Allocation
ALLOCATION_EVEN: Allocation
ROUNDING_UNSPECIFIED: Rounding
ROUNDING_NEAREST: Rounding
ROUNDING_CEILING: Rounding
ROUNDING_ATT: Rounding
ROUNDING_GEO: Rounding
ROUNDING_TENTHS: Rounding
ROUNDING_THOUSANDTHS: Rounding
STOP_REASON_UNSPECIFIED: StopReason
STOP_REASON_COMPLETE: StopReason
STOP_REASON_SAMPLE_BUDGET: StopReason
STOP_REASON_TIME_LIMIT: StopReason
STOP_REASON_DEADLINE: StopReason
STOP_REASON_SHUTDOWN: StopReason
STOP_REASON_CANCELLED: StopReason
STOP_REASON_TARGET: StopReason
REASON_UNSPECIFIED: Reason
REASON_UNREACHABLE: Reason
REASON_NO_ROOM: Reason
REASON_NOT_WORTH_IT: Reason
REASON_WINDOW: Reason
REASON_CAPACITY: Reason
REASON_SKILLS: Reason
REASON_MAX_DURATION: Reason
REASON_MAX_LENGTH: Reason
REASON_NO_VEHICLE: Reason
STATUS_UNSPECIFIED: Status
STATUS_SOLVED: Status
STATUS_INVALID: Status
STATUS_INFEASIBLE: Status
STATUS_NOT_FOUND: Status
STATUS_VALID: Status
STATUS_PARTIAL: Status
VISIT_KIND_UNSPECIFIED: VisitKind
VISIT_KIND_START: VisitKind
VISIT_KIND_DELIVERY: VisitKind
VISIT_KIND_PICKUP: VisitKind
VISIT_KIND_RELOAD: VisitKind
VISIT_KIND_BREAK: VisitKind
VISIT_KIND_END: VisitKind

class SolveRequest(_message.Message):
    __slots__ = ("instances", "sample_budget", "time_limit", "seed", "method", "allocation", "audit", "validate_only", "target_gap_percent")
    INSTANCES_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_BUDGET_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    ALLOCATION_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    TARGET_GAP_PERCENT_FIELD_NUMBER: _ClassVar[int]
    instances: _containers.RepeatedCompositeFieldContainer[Instance]
    sample_budget: int
    time_limit: _duration_pb2.Duration
    seed: int
    method: Method
    allocation: Allocation
    audit: bool
    validate_only: bool
    target_gap_percent: float
    def __init__(self, instances: _Optional[_Iterable[_Union[Instance, _Mapping]]] = ..., sample_budget: _Optional[int] = ..., time_limit: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., seed: _Optional[int] = ..., method: _Optional[_Union[Method, str]] = ..., allocation: _Optional[_Union[Allocation, str]] = ..., audit: _Optional[bool] = ..., validate_only: _Optional[bool] = ..., target_gap_percent: _Optional[float] = ...) -> None: ...

class Instance(_message.Message):
    __slots__ = ("id", "tsp", "orienteering", "prize_collecting", "vehicle_routing", "knapsack", "stochastic_prize_collecting", "dispatch", "job_shop", "facility_location", "stop_ids", "initial_routes", "weight", "source")
    ID_FIELD_NUMBER: _ClassVar[int]
    TSP_FIELD_NUMBER: _ClassVar[int]
    ORIENTEERING_FIELD_NUMBER: _ClassVar[int]
    PRIZE_COLLECTING_FIELD_NUMBER: _ClassVar[int]
    VEHICLE_ROUTING_FIELD_NUMBER: _ClassVar[int]
    KNAPSACK_FIELD_NUMBER: _ClassVar[int]
    STOCHASTIC_PRIZE_COLLECTING_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_FIELD_NUMBER: _ClassVar[int]
    JOB_SHOP_FIELD_NUMBER: _ClassVar[int]
    FACILITY_LOCATION_FIELD_NUMBER: _ClassVar[int]
    STOP_IDS_FIELD_NUMBER: _ClassVar[int]
    INITIAL_ROUTES_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    id: str
    tsp: Tsp
    orienteering: Orienteering
    prize_collecting: PrizeCollecting
    vehicle_routing: VehicleRouting
    knapsack: Knapsack
    stochastic_prize_collecting: StochasticPrizeCollecting
    dispatch: Dispatch
    job_shop: JobShop
    facility_location: FacilityLocation
    stop_ids: _containers.RepeatedScalarFieldContainer[str]
    initial_routes: _containers.RepeatedCompositeFieldContainer[Route]
    weight: float
    source: Source
    def __init__(self, id: _Optional[str] = ..., tsp: _Optional[_Union[Tsp, _Mapping]] = ..., orienteering: _Optional[_Union[Orienteering, _Mapping]] = ..., prize_collecting: _Optional[_Union[PrizeCollecting, _Mapping]] = ..., vehicle_routing: _Optional[_Union[VehicleRouting, _Mapping]] = ..., knapsack: _Optional[_Union[Knapsack, _Mapping]] = ..., stochastic_prize_collecting: _Optional[_Union[StochasticPrizeCollecting, _Mapping]] = ..., dispatch: _Optional[_Union[Dispatch, _Mapping]] = ..., job_shop: _Optional[_Union[JobShop, _Mapping]] = ..., facility_location: _Optional[_Union[FacilityLocation, _Mapping]] = ..., stop_ids: _Optional[_Iterable[str]] = ..., initial_routes: _Optional[_Iterable[_Union[Route, _Mapping]]] = ..., weight: _Optional[float] = ..., source: _Optional[_Union[Source, _Mapping]] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("file", "rows", "row_name", "length_per_minute", "clock_hours")
    FILE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    ROW_NAME_FIELD_NUMBER: _ClassVar[int]
    LENGTH_PER_MINUTE_FIELD_NUMBER: _ClassVar[int]
    CLOCK_HOURS_FIELD_NUMBER: _ClassVar[int]
    file: str
    rows: _containers.RepeatedScalarFieldContainer[int]
    row_name: str
    length_per_minute: float
    clock_hours: int
    def __init__(self, file: _Optional[str] = ..., rows: _Optional[_Iterable[int]] = ..., row_name: _Optional[str] = ..., length_per_minute: _Optional[float] = ..., clock_hours: _Optional[int] = ...) -> None: ...

class Tsp(_message.Message):
    __slots__ = ("places", "open", "end")
    PLACES_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    places: Places
    open: bool
    end: int
    def __init__(self, places: _Optional[_Union[Places, _Mapping]] = ..., open: _Optional[bool] = ..., end: _Optional[int] = ...) -> None: ...

class Orienteering(_message.Message):
    __slots__ = ("places", "prizes", "max_length", "open", "end", "required_stops")
    PLACES_FIELD_NUMBER: _ClassVar[int]
    PRIZES_FIELD_NUMBER: _ClassVar[int]
    MAX_LENGTH_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_STOPS_FIELD_NUMBER: _ClassVar[int]
    places: Places
    prizes: _containers.RepeatedScalarFieldContainer[float]
    max_length: float
    open: bool
    end: int
    required_stops: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, places: _Optional[_Union[Places, _Mapping]] = ..., prizes: _Optional[_Iterable[float]] = ..., max_length: _Optional[float] = ..., open: _Optional[bool] = ..., end: _Optional[int] = ..., required_stops: _Optional[_Iterable[int]] = ...) -> None: ...

class PrizeCollecting(_message.Message):
    __slots__ = ("places", "prizes", "penalties", "min_prize", "open", "end", "required_stops")
    PLACES_FIELD_NUMBER: _ClassVar[int]
    PRIZES_FIELD_NUMBER: _ClassVar[int]
    PENALTIES_FIELD_NUMBER: _ClassVar[int]
    MIN_PRIZE_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_STOPS_FIELD_NUMBER: _ClassVar[int]
    places: Places
    prizes: _containers.RepeatedScalarFieldContainer[float]
    penalties: _containers.RepeatedScalarFieldContainer[float]
    min_prize: float
    open: bool
    end: int
    required_stops: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, places: _Optional[_Union[Places, _Mapping]] = ..., prizes: _Optional[_Iterable[float]] = ..., penalties: _Optional[_Iterable[float]] = ..., min_prize: _Optional[float] = ..., open: _Optional[bool] = ..., end: _Optional[int] = ..., required_stops: _Optional[_Iterable[int]] = ...) -> None: ...

class StochasticPrizeCollecting(_message.Message):
    __slots__ = ("places", "prizes", "penalties", "min_prize", "open", "end", "required_stops", "prize_deviations", "visited_stops", "collected_prize")
    PLACES_FIELD_NUMBER: _ClassVar[int]
    PRIZES_FIELD_NUMBER: _ClassVar[int]
    PENALTIES_FIELD_NUMBER: _ClassVar[int]
    MIN_PRIZE_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_STOPS_FIELD_NUMBER: _ClassVar[int]
    PRIZE_DEVIATIONS_FIELD_NUMBER: _ClassVar[int]
    VISITED_STOPS_FIELD_NUMBER: _ClassVar[int]
    COLLECTED_PRIZE_FIELD_NUMBER: _ClassVar[int]
    places: Places
    prizes: _containers.RepeatedScalarFieldContainer[float]
    penalties: _containers.RepeatedScalarFieldContainer[float]
    min_prize: float
    open: bool
    end: int
    required_stops: _containers.RepeatedScalarFieldContainer[int]
    prize_deviations: _containers.RepeatedScalarFieldContainer[float]
    visited_stops: _containers.RepeatedScalarFieldContainer[int]
    collected_prize: float
    def __init__(self, places: _Optional[_Union[Places, _Mapping]] = ..., prizes: _Optional[_Iterable[float]] = ..., penalties: _Optional[_Iterable[float]] = ..., min_prize: _Optional[float] = ..., open: _Optional[bool] = ..., end: _Optional[int] = ..., required_stops: _Optional[_Iterable[int]] = ..., prize_deviations: _Optional[_Iterable[float]] = ..., visited_stops: _Optional[_Iterable[int]] = ..., collected_prize: _Optional[float] = ...) -> None: ...

class VehicleRouting(_message.Message):
    __slots__ = ("places", "demands", "capacity", "max_vehicles", "open", "end", "max_length", "service_times", "window_starts", "window_ends")
    PLACES_FIELD_NUMBER: _ClassVar[int]
    DEMANDS_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_FIELD_NUMBER: _ClassVar[int]
    MAX_VEHICLES_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    MAX_LENGTH_FIELD_NUMBER: _ClassVar[int]
    SERVICE_TIMES_FIELD_NUMBER: _ClassVar[int]
    WINDOW_STARTS_FIELD_NUMBER: _ClassVar[int]
    WINDOW_ENDS_FIELD_NUMBER: _ClassVar[int]
    places: Places
    demands: _containers.RepeatedScalarFieldContainer[float]
    capacity: float
    max_vehicles: int
    open: bool
    end: int
    max_length: float
    service_times: _containers.RepeatedScalarFieldContainer[float]
    window_starts: _containers.RepeatedScalarFieldContainer[float]
    window_ends: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, places: _Optional[_Union[Places, _Mapping]] = ..., demands: _Optional[_Iterable[float]] = ..., capacity: _Optional[float] = ..., max_vehicles: _Optional[int] = ..., open: _Optional[bool] = ..., end: _Optional[int] = ..., max_length: _Optional[float] = ..., service_times: _Optional[_Iterable[float]] = ..., window_starts: _Optional[_Iterable[float]] = ..., window_ends: _Optional[_Iterable[float]] = ...) -> None: ...

class Dispatch(_message.Message):
    __slots__ = ("places", "durations", "vehicles", "orders", "plan", "change_cost", "scenarios", "omit_scenario_routes")
    PLACES_FIELD_NUMBER: _ClassVar[int]
    DURATIONS_FIELD_NUMBER: _ClassVar[int]
    VEHICLES_FIELD_NUMBER: _ClassVar[int]
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    CHANGE_COST_FIELD_NUMBER: _ClassVar[int]
    SCENARIOS_FIELD_NUMBER: _ClassVar[int]
    OMIT_SCENARIO_ROUTES_FIELD_NUMBER: _ClassVar[int]
    places: Places
    durations: Matrix
    vehicles: _containers.RepeatedCompositeFieldContainer[Vehicle]
    orders: _containers.RepeatedCompositeFieldContainer[Order]
    plan: _containers.RepeatedCompositeFieldContainer[PlannedRoute]
    change_cost: float
    scenarios: _containers.RepeatedCompositeFieldContainer[Scenario]
    omit_scenario_routes: bool
    def __init__(self, places: _Optional[_Union[Places, _Mapping]] = ..., durations: _Optional[_Union[Matrix, _Mapping]] = ..., vehicles: _Optional[_Iterable[_Union[Vehicle, _Mapping]]] = ..., orders: _Optional[_Iterable[_Union[Order, _Mapping]]] = ..., plan: _Optional[_Iterable[_Union[PlannedRoute, _Mapping]]] = ..., change_cost: _Optional[float] = ..., scenarios: _Optional[_Iterable[_Union[Scenario, _Mapping]]] = ..., omit_scenario_routes: _Optional[bool] = ...) -> None: ...

class PlannedRoute(_message.Message):
    __slots__ = ("vehicle_id", "copy", "order_ids", "locked")
    VEHICLE_ID_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    ORDER_IDS_FIELD_NUMBER: _ClassVar[int]
    LOCKED_FIELD_NUMBER: _ClassVar[int]
    vehicle_id: str
    copy: int
    order_ids: _containers.RepeatedScalarFieldContainer[str]
    locked: int
    def __init__(self, vehicle_id: _Optional[str] = ..., copy: _Optional[int] = ..., order_ids: _Optional[_Iterable[str]] = ..., locked: _Optional[int] = ...) -> None: ...

class Scenario(_message.Message):
    __slots__ = ("id", "add_orders", "remove_orders", "add_vehicles", "remove_vehicles")
    ID_FIELD_NUMBER: _ClassVar[int]
    ADD_ORDERS_FIELD_NUMBER: _ClassVar[int]
    REMOVE_ORDERS_FIELD_NUMBER: _ClassVar[int]
    ADD_VEHICLES_FIELD_NUMBER: _ClassVar[int]
    REMOVE_VEHICLES_FIELD_NUMBER: _ClassVar[int]
    id: str
    add_orders: _containers.RepeatedCompositeFieldContainer[Order]
    remove_orders: _containers.RepeatedScalarFieldContainer[str]
    add_vehicles: _containers.RepeatedCompositeFieldContainer[Vehicle]
    remove_vehicles: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., add_orders: _Optional[_Iterable[_Union[Order, _Mapping]]] = ..., remove_orders: _Optional[_Iterable[str]] = ..., add_vehicles: _Optional[_Iterable[_Union[Vehicle, _Mapping]]] = ..., remove_vehicles: _Optional[_Iterable[str]] = ...) -> None: ...

class Vehicle(_message.Message):
    __slots__ = ("id", "count", "start", "end", "capacity", "shift", "max_duration", "max_length", "max_stops", "speed", "skills", "fixed_cost", "cost_per_length", "cost_per_time", "reload_places", "breaks", "reload_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_FIELD_NUMBER: _ClassVar[int]
    SHIFT_FIELD_NUMBER: _ClassVar[int]
    MAX_DURATION_FIELD_NUMBER: _ClassVar[int]
    MAX_LENGTH_FIELD_NUMBER: _ClassVar[int]
    MAX_STOPS_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    SKILLS_FIELD_NUMBER: _ClassVar[int]
    FIXED_COST_FIELD_NUMBER: _ClassVar[int]
    COST_PER_LENGTH_FIELD_NUMBER: _ClassVar[int]
    COST_PER_TIME_FIELD_NUMBER: _ClassVar[int]
    RELOAD_PLACES_FIELD_NUMBER: _ClassVar[int]
    BREAKS_FIELD_NUMBER: _ClassVar[int]
    RELOAD_TIME_FIELD_NUMBER: _ClassVar[int]
    id: str
    count: int
    start: int
    end: int
    capacity: _containers.RepeatedScalarFieldContainer[float]
    shift: Window
    max_duration: float
    max_length: float
    max_stops: int
    speed: float
    skills: _containers.RepeatedScalarFieldContainer[str]
    fixed_cost: float
    cost_per_length: float
    cost_per_time: float
    reload_places: _containers.RepeatedScalarFieldContainer[int]
    breaks: _containers.RepeatedCompositeFieldContainer[Break]
    reload_time: float
    def __init__(self, id: _Optional[str] = ..., count: _Optional[int] = ..., start: _Optional[int] = ..., end: _Optional[int] = ..., capacity: _Optional[_Iterable[float]] = ..., shift: _Optional[_Union[Window, _Mapping]] = ..., max_duration: _Optional[float] = ..., max_length: _Optional[float] = ..., max_stops: _Optional[int] = ..., speed: _Optional[float] = ..., skills: _Optional[_Iterable[str]] = ..., fixed_cost: _Optional[float] = ..., cost_per_length: _Optional[float] = ..., cost_per_time: _Optional[float] = ..., reload_places: _Optional[_Iterable[int]] = ..., breaks: _Optional[_Iterable[_Union[Break, _Mapping]]] = ..., reload_time: _Optional[float] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("start", "end")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ...) -> None: ...

class Break(_message.Message):
    __slots__ = ("window", "duration")
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    window: Window
    duration: float
    def __init__(self, window: _Optional[_Union[Window, _Mapping]] = ..., duration: _Optional[float] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ("id", "load", "pickup", "delivery", "skills", "vehicle_ids", "release_time", "priority", "penalty")
    ID_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    PICKUP_FIELD_NUMBER: _ClassVar[int]
    DELIVERY_FIELD_NUMBER: _ClassVar[int]
    SKILLS_FIELD_NUMBER: _ClassVar[int]
    VEHICLE_IDS_FIELD_NUMBER: _ClassVar[int]
    RELEASE_TIME_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    PENALTY_FIELD_NUMBER: _ClassVar[int]
    id: str
    load: _containers.RepeatedScalarFieldContainer[float]
    pickup: Stop
    delivery: Stop
    skills: _containers.RepeatedScalarFieldContainer[str]
    vehicle_ids: _containers.RepeatedScalarFieldContainer[str]
    release_time: float
    priority: int
    penalty: float
    def __init__(self, id: _Optional[str] = ..., load: _Optional[_Iterable[float]] = ..., pickup: _Optional[_Union[Stop, _Mapping]] = ..., delivery: _Optional[_Union[Stop, _Mapping]] = ..., skills: _Optional[_Iterable[str]] = ..., vehicle_ids: _Optional[_Iterable[str]] = ..., release_time: _Optional[float] = ..., priority: _Optional[int] = ..., penalty: _Optional[float] = ...) -> None: ...

class Stop(_message.Message):
    __slots__ = ("place", "service_time", "windows", "late_cost", "max_late")
    PLACE_FIELD_NUMBER: _ClassVar[int]
    SERVICE_TIME_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    LATE_COST_FIELD_NUMBER: _ClassVar[int]
    MAX_LATE_FIELD_NUMBER: _ClassVar[int]
    place: int
    service_time: float
    windows: _containers.RepeatedCompositeFieldContainer[Window]
    late_cost: float
    max_late: float
    def __init__(self, place: _Optional[int] = ..., service_time: _Optional[float] = ..., windows: _Optional[_Iterable[_Union[Window, _Mapping]]] = ..., late_cost: _Optional[float] = ..., max_late: _Optional[float] = ...) -> None: ...

class Knapsack(_message.Message):
    __slots__ = ("weights", "values", "capacity")
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_FIELD_NUMBER: _ClassVar[int]
    weights: _containers.RepeatedScalarFieldContainer[float]
    values: _containers.RepeatedScalarFieldContainer[float]
    capacity: float
    def __init__(self, weights: _Optional[_Iterable[float]] = ..., values: _Optional[_Iterable[float]] = ..., capacity: _Optional[float] = ...) -> None: ...

class JobShop(_message.Message):
    __slots__ = ("jobs", "machine_ids")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    MACHINE_IDS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    machine_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ..., machine_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("machines", "durations", "id")
    MACHINES_FIELD_NUMBER: _ClassVar[int]
    DURATIONS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    machines: _containers.RepeatedScalarFieldContainer[int]
    durations: _containers.RepeatedScalarFieldContainer[float]
    id: str
    def __init__(self, machines: _Optional[_Iterable[int]] = ..., durations: _Optional[_Iterable[float]] = ..., id: _Optional[str] = ...) -> None: ...

class FacilityLocation(_message.Message):
    __slots__ = ("customers", "sites", "costs", "demands", "opening_costs", "site_count", "required_sites", "customer_ids", "site_ids")
    CUSTOMERS_FIELD_NUMBER: _ClassVar[int]
    SITES_FIELD_NUMBER: _ClassVar[int]
    COSTS_FIELD_NUMBER: _ClassVar[int]
    DEMANDS_FIELD_NUMBER: _ClassVar[int]
    OPENING_COSTS_FIELD_NUMBER: _ClassVar[int]
    SITE_COUNT_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_SITES_FIELD_NUMBER: _ClassVar[int]
    CUSTOMER_IDS_FIELD_NUMBER: _ClassVar[int]
    SITE_IDS_FIELD_NUMBER: _ClassVar[int]
    customers: Places
    sites: Places
    costs: _containers.RepeatedScalarFieldContainer[float]
    demands: _containers.RepeatedScalarFieldContainer[float]
    opening_costs: _containers.RepeatedScalarFieldContainer[float]
    site_count: int
    required_sites: _containers.RepeatedScalarFieldContainer[int]
    customer_ids: _containers.RepeatedScalarFieldContainer[str]
    site_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, customers: _Optional[_Union[Places, _Mapping]] = ..., sites: _Optional[_Union[Places, _Mapping]] = ..., costs: _Optional[_Iterable[float]] = ..., demands: _Optional[_Iterable[float]] = ..., opening_costs: _Optional[_Iterable[float]] = ..., site_count: _Optional[int] = ..., required_sites: _Optional[_Iterable[int]] = ..., customer_ids: _Optional[_Iterable[str]] = ..., site_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Places(_message.Message):
    __slots__ = ("points", "lat_lng", "matrix")
    POINTS_FIELD_NUMBER: _ClassVar[int]
    LAT_LNG_FIELD_NUMBER: _ClassVar[int]
    MATRIX_FIELD_NUMBER: _ClassVar[int]
    points: Points
    lat_lng: LatLng
    matrix: Matrix
    def __init__(self, points: _Optional[_Union[Points, _Mapping]] = ..., lat_lng: _Optional[_Union[LatLng, _Mapping]] = ..., matrix: _Optional[_Union[Matrix, _Mapping]] = ...) -> None: ...

class Points(_message.Message):
    __slots__ = ("x", "y", "rounding")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    ROUNDING_FIELD_NUMBER: _ClassVar[int]
    x: _containers.RepeatedScalarFieldContainer[float]
    y: _containers.RepeatedScalarFieldContainer[float]
    rounding: Rounding
    def __init__(self, x: _Optional[_Iterable[float]] = ..., y: _Optional[_Iterable[float]] = ..., rounding: _Optional[_Union[Rounding, str]] = ...) -> None: ...

class LatLng(_message.Message):
    __slots__ = ("latitude", "longitude")
    LATITUDE_FIELD_NUMBER: _ClassVar[int]
    LONGITUDE_FIELD_NUMBER: _ClassVar[int]
    latitude: _containers.RepeatedScalarFieldContainer[float]
    longitude: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, latitude: _Optional[_Iterable[float]] = ..., longitude: _Optional[_Iterable[float]] = ...) -> None: ...

class Matrix(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ...) -> None: ...

class SolveResponse(_message.Message):
    __slots__ = ("results", "samples_used", "elapsed", "gain", "device", "gpu_rollouts", "stop_reason")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_USED_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    GPU_ROLLOUTS_FIELD_NUMBER: _ClassVar[int]
    STOP_REASON_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[Result]
    samples_used: int
    elapsed: _duration_pb2.Duration
    gain: Gain
    device: str
    gpu_rollouts: int
    stop_reason: StopReason
    def __init__(self, results: _Optional[_Iterable[_Union[Result, _Mapping]]] = ..., samples_used: _Optional[int] = ..., elapsed: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., gain: _Optional[_Union[Gain, _Mapping]] = ..., device: _Optional[str] = ..., gpu_rollouts: _Optional[int] = ..., stop_reason: _Optional[_Union[StopReason, str]] = ...) -> None: ...

class Gain(_message.Message):
    __slots__ = ("expected_percent", "measured_percent", "audit", "spread", "equivalent_budget", "core_seconds_saved")
    EXPECTED_PERCENT_FIELD_NUMBER: _ClassVar[int]
    MEASURED_PERCENT_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    SPREAD_FIELD_NUMBER: _ClassVar[int]
    EQUIVALENT_BUDGET_FIELD_NUMBER: _ClassVar[int]
    CORE_SECONDS_SAVED_FIELD_NUMBER: _ClassVar[int]
    expected_percent: float
    measured_percent: float
    audit: Audit
    spread: float
    equivalent_budget: float
    core_seconds_saved: float
    def __init__(self, expected_percent: _Optional[float] = ..., measured_percent: _Optional[float] = ..., audit: _Optional[_Union[Audit, _Mapping]] = ..., spread: _Optional[float] = ..., equivalent_budget: _Optional[float] = ..., core_seconds_saved: _Optional[float] = ...) -> None: ...

class Audit(_message.Message):
    __slots__ = ("low_percent", "high_percent", "more_solved", "samples_used", "elapsed", "equivalent_budget", "core_seconds_saved")
    LOW_PERCENT_FIELD_NUMBER: _ClassVar[int]
    HIGH_PERCENT_FIELD_NUMBER: _ClassVar[int]
    MORE_SOLVED_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_USED_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_FIELD_NUMBER: _ClassVar[int]
    EQUIVALENT_BUDGET_FIELD_NUMBER: _ClassVar[int]
    CORE_SECONDS_SAVED_FIELD_NUMBER: _ClassVar[int]
    low_percent: float
    high_percent: float
    more_solved: int
    samples_used: int
    elapsed: _duration_pb2.Duration
    equivalent_budget: float
    core_seconds_saved: float
    def __init__(self, low_percent: _Optional[float] = ..., high_percent: _Optional[float] = ..., more_solved: _Optional[int] = ..., samples_used: _Optional[int] = ..., elapsed: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., equivalent_budget: _Optional[float] = ..., core_seconds_saved: _Optional[float] = ...) -> None: ...

class Probe(_message.Message):
    __slots__ = ("samples", "objective", "median_to_minimum")
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    OBJECTIVE_FIELD_NUMBER: _ClassVar[int]
    MEDIAN_TO_MINIMUM_FIELD_NUMBER: _ClassVar[int]
    samples: int
    objective: float
    median_to_minimum: float
    def __init__(self, samples: _Optional[int] = ..., objective: _Optional[float] = ..., median_to_minimum: _Optional[float] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("id", "status", "message", "objective", "routes", "samples_used", "rollouts", "search_samples", "items", "skipped", "reserve_stops", "probe", "bound", "unassigned", "changed_order_ids", "dropped_ids", "scenarios", "objective_change", "schedule", "open_sites", "assigned_sites", "expected_gap_percent", "likely_max_gap_percent")
    ID_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    OBJECTIVE_FIELD_NUMBER: _ClassVar[int]
    ROUTES_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_USED_FIELD_NUMBER: _ClassVar[int]
    ROLLOUTS_FIELD_NUMBER: _ClassVar[int]
    SEARCH_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    RESERVE_STOPS_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    UNASSIGNED_FIELD_NUMBER: _ClassVar[int]
    CHANGED_ORDER_IDS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_IDS_FIELD_NUMBER: _ClassVar[int]
    SCENARIOS_FIELD_NUMBER: _ClassVar[int]
    OBJECTIVE_CHANGE_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    OPEN_SITES_FIELD_NUMBER: _ClassVar[int]
    ASSIGNED_SITES_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_GAP_PERCENT_FIELD_NUMBER: _ClassVar[int]
    LIKELY_MAX_GAP_PERCENT_FIELD_NUMBER: _ClassVar[int]
    id: str
    status: Status
    message: str
    objective: float
    routes: _containers.RepeatedCompositeFieldContainer[Route]
    samples_used: int
    rollouts: int
    search_samples: int
    items: _containers.RepeatedScalarFieldContainer[int]
    skipped: _containers.RepeatedCompositeFieldContainer[Skipped]
    reserve_stops: _containers.RepeatedScalarFieldContainer[int]
    probe: Probe
    bound: float
    unassigned: _containers.RepeatedCompositeFieldContainer[Unassigned]
    changed_order_ids: _containers.RepeatedScalarFieldContainer[str]
    dropped_ids: _containers.RepeatedScalarFieldContainer[str]
    scenarios: _containers.RepeatedCompositeFieldContainer[Result]
    objective_change: float
    schedule: _containers.RepeatedCompositeFieldContainer[JobSchedule]
    open_sites: _containers.RepeatedScalarFieldContainer[int]
    assigned_sites: _containers.RepeatedScalarFieldContainer[int]
    expected_gap_percent: float
    likely_max_gap_percent: float
    def __init__(self, id: _Optional[str] = ..., status: _Optional[_Union[Status, str]] = ..., message: _Optional[str] = ..., objective: _Optional[float] = ..., routes: _Optional[_Iterable[_Union[Route, _Mapping]]] = ..., samples_used: _Optional[int] = ..., rollouts: _Optional[int] = ..., search_samples: _Optional[int] = ..., items: _Optional[_Iterable[int]] = ..., skipped: _Optional[_Iterable[_Union[Skipped, _Mapping]]] = ..., reserve_stops: _Optional[_Iterable[int]] = ..., probe: _Optional[_Union[Probe, _Mapping]] = ..., bound: _Optional[float] = ..., unassigned: _Optional[_Iterable[_Union[Unassigned, _Mapping]]] = ..., changed_order_ids: _Optional[_Iterable[str]] = ..., dropped_ids: _Optional[_Iterable[str]] = ..., scenarios: _Optional[_Iterable[_Union[Result, _Mapping]]] = ..., objective_change: _Optional[float] = ..., schedule: _Optional[_Iterable[_Union[JobSchedule, _Mapping]]] = ..., open_sites: _Optional[_Iterable[int]] = ..., assigned_sites: _Optional[_Iterable[int]] = ..., expected_gap_percent: _Optional[float] = ..., likely_max_gap_percent: _Optional[float] = ...) -> None: ...

class JobSchedule(_message.Message):
    __slots__ = ("starts",)
    STARTS_FIELD_NUMBER: _ClassVar[int]
    starts: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, starts: _Optional[_Iterable[float]] = ...) -> None: ...

class Unassigned(_message.Message):
    __slots__ = ("order_id", "reason", "message")
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    order_id: str
    reason: Reason
    message: str
    def __init__(self, order_id: _Optional[str] = ..., reason: _Optional[_Union[Reason, str]] = ..., message: _Optional[str] = ...) -> None: ...

class Skipped(_message.Message):
    __slots__ = ("reason", "stops", "stop_ids")
    REASON_FIELD_NUMBER: _ClassVar[int]
    STOPS_FIELD_NUMBER: _ClassVar[int]
    STOP_IDS_FIELD_NUMBER: _ClassVar[int]
    reason: Reason
    stops: _containers.RepeatedScalarFieldContainer[int]
    stop_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, reason: _Optional[_Union[Reason, str]] = ..., stops: _Optional[_Iterable[int]] = ..., stop_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Route(_message.Message):
    __slots__ = ("stops", "length", "load", "arrival_times", "stop_ids", "vehicle_id", "copy", "duration", "cost", "visits")
    STOPS_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    ARRIVAL_TIMES_FIELD_NUMBER: _ClassVar[int]
    STOP_IDS_FIELD_NUMBER: _ClassVar[int]
    VEHICLE_ID_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    VISITS_FIELD_NUMBER: _ClassVar[int]
    stops: _containers.RepeatedScalarFieldContainer[int]
    length: float
    load: float
    arrival_times: _containers.RepeatedScalarFieldContainer[float]
    stop_ids: _containers.RepeatedScalarFieldContainer[str]
    vehicle_id: str
    copy: int
    duration: float
    cost: float
    visits: _containers.RepeatedCompositeFieldContainer[Visit]
    def __init__(self, stops: _Optional[_Iterable[int]] = ..., length: _Optional[float] = ..., load: _Optional[float] = ..., arrival_times: _Optional[_Iterable[float]] = ..., stop_ids: _Optional[_Iterable[str]] = ..., vehicle_id: _Optional[str] = ..., copy: _Optional[int] = ..., duration: _Optional[float] = ..., cost: _Optional[float] = ..., visits: _Optional[_Iterable[_Union[Visit, _Mapping]]] = ...) -> None: ...

class Visit(_message.Message):
    __slots__ = ("kind", "order_id", "place", "arrival", "start", "departure", "load", "lateness")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    ARRIVAL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    DEPARTURE_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    LATENESS_FIELD_NUMBER: _ClassVar[int]
    kind: VisitKind
    order_id: str
    place: int
    arrival: float
    start: float
    departure: float
    load: _containers.RepeatedScalarFieldContainer[float]
    lateness: float
    def __init__(self, kind: _Optional[_Union[VisitKind, str]] = ..., order_id: _Optional[str] = ..., place: _Optional[int] = ..., arrival: _Optional[float] = ..., start: _Optional[float] = ..., departure: _Optional[float] = ..., load: _Optional[_Iterable[float]] = ..., lateness: _Optional[float] = ...) -> None: ...
