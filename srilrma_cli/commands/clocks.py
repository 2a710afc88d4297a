"""The recorders' clocks in words, for the summary and for `inspect`."""

from typing import Any

_MOST_LOSSES = 3  # the report has them all


def clock_lines(clocks: list[dict[str, Any]]) -> list[str]:
    return [f"clock of {_name(clock)}: {_facts(clock)}" for clock in clocks]


def _name(clock: dict[str, Any]) -> str:
    channels = f"channel{'s' * (len(clock['channels']) > 1)} "
    channels += ", ".join(map(str, clock["channels"]))
    return f"{clock['file']} ({channels})" if clock["file"] else channels


def _facts(clock: dict[str, Any]) -> str:
    if not clock["aligned"]:
        return f"not aligned, placed at {clock['offset_s']:+.4f} s"
    facts = [f"offset {clock['offset_s']:+.4f} s", f"{clock['ppm']:+.1f} ppm"]
    facts += [
        f"lost {1000 * loss['seconds']:.1f} ms at {loss['at_s']:.1f} s"
        for loss in clock["lost"][:_MOST_LOSSES]
    ]
    if (more := len(clock["lost"]) - _MOST_LOSSES) > 0:
        facts.append(f"and {more} more")
    return ", ".join(facts)


def joined_lines(takes: list[list[str]]) -> list[str]:
    return [f"joined as parts of one take: {', '.join(names)}" for names in takes]
