"""Words for the stops, times and numbers of an instance, as its caller gave them."""

from apportion.instances import Routing
from apportion_models.verification import number

_MINUTES_PER_DAY = 24 * 60
_LONGEST_NAME = 60  # Letters.
_COLUMNS = {
    "prizes": "prize",
    "penalties": "penalty",
    "demands": "demand",
    "service_times": "service time",
    "window_starts": "window's start",
    "window_ends": "window's end",
}


def stop_name(instance: Routing, stop: int) -> str:
    """Such as "stop 5", "stop 5 ('Shop E')" or "stop 'Shop E' (day.csv, line 7)"."""
    source, labels = instance.source, instance.stop_ids
    label = repr(labels[stop][:_LONGEST_NAME]) if stop < len(labels) else None
    if source is None or stop >= len(source.rows):
        return f"stop {stop} ({label})" if label else f"stop {stop}"
    row = f"{source.row_name[:_LONGEST_NAME]} {source.rows[stop]}"
    file = source.file[:_LONGEST_NAME]
    return f"stop {label} ({file}, {row})" if label else f"{row} of {file}"


def entry(instance: Routing, field: str, stop: int) -> str:
    """One stop's value in a field, such as "demands[5] is -1"."""
    value = getattr(instance, field)[stop]
    if field == "service_times":
        shown = duration(instance, value)
    else:
        shown = moment(instance, value) if field.startswith("window") else number(value)
    if instance.source:
        return f"the {_COLUMNS.get(field, field)} of {stop_name(instance, stop)} is {shown}"
    whose = f", of {stop_name(instance, stop)}," if instance.stop_ids else ""
    return f"{field}[{stop}]{whose} is {shown}"


def duration(instance: Routing, length: float) -> str:
    if instance.source and instance.source.length_per_minute:
        return f"{float(length) / instance.source.length_per_minute:.10g} min"
    return number(length)


def moment(instance: Routing, length: float) -> str:
    """On the clock that the caller's times were written on, if they were."""
    source = instance.source
    if not (source and source.length_per_minute and source.clock_hours):
        return duration(instance, length)
    minutes = float(length) / source.length_per_minute
    if not 0 <= minutes < 1e9:
        return duration(instance, length)
    whole_minutes, second = divmod(round(60 * minutes), 60)
    days, of_day = divmod(whole_minutes, _MINUTES_PER_DAY)
    hour, minute = divmod(of_day, 60)
    rest = f":{minute:02}" + f":{second:02}" * (second > 0)
    if source.clock_hours == 12:
        time = f"{hour % 12 or 12}{rest} {'PM' if hour >= 12 else 'AM'}"
    else:
        time = f"{hour:02}{rest}"
    return time + ("" if not days else " the next day" if days == 1 else f" {days} days later")
