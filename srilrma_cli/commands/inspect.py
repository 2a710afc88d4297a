"""`srilrma inspect`."""

import json
from pathlib import Path
from typing import Any

import click

from .clocks import clock_lines, joined_lines
from .config import with_config
from .console import complain, printable
from .flags import setting_flags, settings_from
from .help import GroupedCommand


@click.command(
    cls=GroupedCommand, epilog="\b\nExample:\n  srilrma inspect meeting.wav --array respeaker-usb-4"
)
@setting_flags
@click.option("--json", is_flag=True, help="Print one line of JSON an input.")
@click.pass_context
def inspect(context: click.Context, inputs: tuple[Path, ...], **flags: Any) -> None:
    """Show each channel's level and faults, and what `separate` would do with the same flags."""
    flags = with_config(context, flags)
    settings = settings_from(flags)

    from ..files.priors import load_knowledge
    from ..jobs import inspection
    from ..jobs.gathering import gather, with_turns

    knowledge, refused = load_knowledge(settings), False
    tasks = gather(inputs, None, flags["merge"], bool(settings.raw))
    for task in with_turns(tasks, settings.turns):
        facts = inspection.inspect(task, settings, knowledge)
        if flags["json"] or "rate" in facts:
            click.echo(json.dumps(facts) if flags["json"] else printable(_text(facts)))
        if facts["error"]:
            complain(facts["error"])
            refused = True
    context.exit(int(refused))


def _text(facts: dict[str, Any]) -> str:
    lines = [f"{facts['input']}: {facts['format']}, {facts['rate']} Hz, {facts['seconds']:.2f} s"]
    lines.append("channel  level dB  peak dB  DC offset  clipped")
    for row in facts["channels"]:
        level, peak = ("-" if row[key] is None else row[key] for key in ("level_db", "peak_db"))
        lines.append(
            f"{row['channel']:7}  {level:>8}  {peak:>7}  {row['offset']:9.2g}  "
            f"{row['clipped']:7.2%}  {row['fault'] or ''}".rstrip()
        )
    lines += joined_lines(facts["joined"]) + clock_lines(facts["clocks"])
    lines += _proposal_lines(facts["proposals"]) if "proposals" in facts else []
    lines += [f"warning: {warning}" for warning in facts["warnings"]]
    if plan := facts.get("plan"):
        used = ", ".join(map(str, plan["channels_used"]))
        reference = f"reference {plan['reference_channel']}"
        if own := plan["own_channels"]:
            reference = f"each at its own: {', '.join(map(str, own))}"
        lines.append(
            f"separate would find {plan['sources']} source(s) by {plan['method']} in channels "
            f"{used} ({reference}), "
            f"fitting {plan['fitted_seconds']:.1f} s up to {plan['fitted_band_hz']:g} Hz "
            f"in {plan['blocks']} block(s)"
            + (f", by {plan['separator']}" if plan["method"] == "auto" else "")
        )
    return "\n  ".join(lines)


def _proposal_lines(proposals: dict[str, Any]) -> list[str]:
    lines = [
        "place  strength  distinct  talker or instrument  taken as             delays, samples"
    ]
    for number, row in enumerate(proposals["places"], start=1):
        delays = " ".join(f"{delay:+.2f}" for delay in row["delays_samples"])
        lines.append(
            f"{number:5}  {row['strength']:8.0%}  {row['distinct']:8.0%}  "
            f"{row['talker_or_instrument']:20.0%}  {row['fate']:19}  {delays}"
        )
    if added := proposals["without_a_path"]:
        lines.append(f"{added} more source(s) without a clear direct path")
    lines.append(f"chance of yet another source: {proposals['one_more_source']:.0%}")
    lines.append(
        f"the places overlap for {proposals['overlap']:.0%} of the sound; chance that separating "
        f"by turns does better than the blind ensemble: {proposals['turns_do_better']:.0%}"
    )
    return lines
