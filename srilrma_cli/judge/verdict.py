"""Checks the finished result: how far each output can be trusted, and what to try if it cannot."""

from dataclasses import dataclass

import numpy as np

from ..dsp.spans import total, without
from ..scene.tracks import Scene, Source, times_alone
from .choice import Reasons
from .model import MAY_BE, SURE, Features, log_odds, probability
from .outputs import Tally
from .search import OVERRULING, link_odds

DOUBTFUL = 0.7  # a lower confidence gets a warning
# Quality is fitted on scenes that one member of the edit network judged, which errs more often than
# all together. On new scenes its log odds were too low by about this much.
_UNDERRATED = 0.2
# Correlation of magnitude spectrograms. Independent sources stay below this even when they leak.
_FOLLOWS = 0.3
_QUIET = 10 ** (-10 / 10)  # beside its owner: a spare output gathers little more echo than this
_DIFFUSE = 0.5  # directness beside the owner's; sources in one room differ by a quarter or so
_SAME_SAMPLES, _SAME_SHARE = 0.04, 0.1  # echo blurs a delay by about this, and a tenth of itself
_BLIND = "ensemble", "published"  # separators whose outputs may be echo, or share a place
_OF_A_CLASS = "share", "match", "peak", "loudness", "gliding", "held", "decisiveness", "loss"
_ANGLE = 0.15  # radians between places that are hard to tell apart


@dataclass(frozen=True)
class Verdict:
    """Lists have an entry for each output. Sources count from 0 here."""

    confidence: np.ndarray  # that the file holds one whole source, well separated
    shadows: dict[int, int]  # outputs that only echo another, and that other
    alike: list[list[int]]  # the other outputs that may be the same person in another place
    question: str
    features: Features


def check_result(scene: Scene, reasons: Reasons | None, tally: Tally, left: np.ndarray) -> Verdict:
    """`left` is the share of the recording's energy that is in no output; for close microphones,
    of each track's."""
    energy, blind = tally.energy, scene.separator in _BLIND
    doubt = np.log(tally.doubt / energy + 1e-4)
    features = {
        "gss": scene.separator == "gss",
        "solo": bool(reasons) and scene.is_solo,
        "output_share": np.log(energy / energy.max() + 1e-3),
        "least_output_share": np.log(energy.min() / energy.max() + 1e-3),
        "likeness": tally.likeness.max(axis=1),
        "most_likeness": tally.likeness.max(),
        "shared": tally.shared / (tally.size + 1e-30),
        "all_shared": tally.shared.sum() / (tally.size.sum() + 1e-30),
        "residual": np.log(left + 1e-3),
        "outputs": np.log(len(energy)),
        "directness": tally.directness if blind else 0,
        "doubt": doubt,
        "most_doubt": doubt.max(),
    }
    links, bound = np.full((len(energy), len(energy)), -SURE), np.ones(len(energy))
    if reasons:
        heard, bound = _as_heard(scene, reasons)
        features.update(_scene_features(scene, reasons, heard))
        links = link_odds(reasons.found.evidence, [source.classes for source in heard])
        # A source that only --sources asks for may be a part of any other. The user's word counts
        # for as much as it does in the search.
        bound = np.minimum(bound, probability(np.array(OVERRULING - reasons.one_fewer)))
        if scene.is_solo:  # Direct sound that no class has is then in the one file.
            bound = np.minimum(bound, probability(-reasons.features["left_over"]))
    shadows = _shadows(scene, tally) if blind else {}
    question = "quality" if reasons else "own_track" if scene.separator == "close" else "published"
    confidence = (
        probability(log_odds(question, features) + _UNDERRATED * bool(reasons)) * ~tally.silent
    )
    confidence[list(shadows)] = 0
    # However clean a file is, it is not whole if another holds the same person.
    confidence = np.min([confidence, bound, probability(-links.max(axis=1))], axis=0)
    alike = [np.flatnonzero(row > MAY_BE).tolist() for row in links]
    return Verdict(confidence, shadows, alike, question, features)


def _as_heard(scene: Scene, reasons: Reasons) -> tuple[list[Source], np.ndarray]:
    """Each output as the judge heard it, and how far the user's turns agree with that.

    They agree if an output's lone speech is all one talker's, and that talker's all in it.
    """
    if not any(source.label for source in scene.sources):
        return scene.sources, np.ones(len(scene.sources))
    given, heard = (
        times_alone([s.whole for s in each]) for each in (scene.sources, reasons.talkers)
    )
    shared = np.array([[total(a) - total(without(a, b)) for b in heard] for a in given]) + 1e-9
    nearest, most = shared.argmax(axis=1), shared.max(axis=1)
    agreement = most / shared.sum(axis=1) * most / shared.sum(axis=0)[nearest]
    return [reasons.talkers[n] for n in nearest], agreement**2


def _scene_features(scene: Scene, reasons: Reasons, heard: list[Source]) -> Features:
    """What the model said of each source's main class, and how its turns lie beside the others'."""
    evidence, sounding = reasons.found.evidence, [source for source in heard if source.tracks]
    tracks = [source.whole for source in sounding]
    alone = dict(zip(map(id, sounding), map(total, times_alone(tracks)), strict=True))
    length = max((track.active[-1][1] for track in tracks), default=1)

    def of_main(values: np.ndarray) -> list[float]:
        """A source that has no class gets NaN, which counts as the usual value."""
        return [values[source.classes[0]] if source.classes else np.nan for source in heard]

    reach = [(s.active[-1][1] - s.active[0][0]) / length if s.tracks else 0 for s in heard]
    return {
        **reasons.features,
        **{f"own_{name}": of_main(evidence.features[name]) for name in _OF_A_CLASS},
        "has_class": [bool(source.classes) for source in heard],
        "own_odds": of_main(-evidence.unwanted),
        "own_alone": [alone[id(s)] / s.whole.duration if s.tracks else 0 for s in heard],
        "own_places": np.log([len(source.tracks) or 1 for source in heard]),
        "own_reach": reach,
        "least_reach": min(reach),
        "one_more": np.clip(reasons.one_more, -SURE, SURE),
        "one_fewer": np.clip(reasons.one_fewer, -SURE, SURE),
        "noisy": scene.noisy,
        "musical": scene.musical,
    }


def _proposed(scene: Scene) -> np.ndarray:
    """Flags for the sources that the scene model has."""
    return np.array([source.is_placed for source in scene.sources])


def _same_place(tally: Tally) -> np.ndarray:
    """(source, source): the pairs in one direction, as far as these microphones can tell."""
    places = tally.places
    size = np.abs(places.delays - places.delays.mean(axis=0)).mean(axis=0)
    same_signs = np.all((places.gains > 0)[:, :, None] == (places.gains > 0)[:, None], axis=0)
    return same_signs & (places.distances(places) < _SAME_SAMPLES + _SAME_SHARE * size)


def _shadows(scene: Scene, tally: Tally) -> dict[int, int]:
    """Bands play in rhythm, so following another output proves nothing without a second sign."""
    energy, direct, same = tally.energy, tally.directness, _same_place(tally)
    quiet, follows = energy[:, None] < _QUIET * energy, tally.likeness > _FOLLOWS
    diffuse = direct[:, None] < _DIFFUSE * direct
    echoes = (same & quiet) | (follows & (same | quiet | diffuse))
    echoes &= (energy[:, None] < energy) & ~tally.silent[:, None]
    echoes[_proposed(scene)] = False  # a class of its own outweighs these signs
    echoes[:, echoes.any(axis=1)] = False
    owners = np.argmax(echoes * (1 + tally.likeness), axis=1)
    return {int(n): int(owners[n]) for n in np.flatnonzero(echoes.any(axis=1))}


def verdict_warnings(
    verdict: Verdict, scene: Scene, reasons: Reasons | None, tally: Tally, numbers: list[int]
) -> list[str]:
    """`numbers` are what the user calls the outputs."""
    warnings = [
        f"source {numbers[n]} is only a shadow of source {numbers[owner]}; "
        "there may be fewer sources, so try a smaller --sources"
        for n, owner in verdict.shadows.items()
    ]
    silent = np.flatnonzero(tally.silent).tolist()
    explained = {*verdict.shadows, *verdict.shadows.values(), *silent}
    if scene.separator in _BLIND:
        unsure = _same_place(tally) & ~np.outer(_proposed(scene), _proposed(scene))
        for pair in np.argwhere(np.triu(unsure, 1)).tolist():
            if not explained & set(pair):
                first, second = sorted(numbers[n] for n in pair)
                explained |= set(pair)
                warnings.append(
                    f"sources {first} and {second} are in one direction, so they may still be "
                    "mixed; place the microphones so that the sources lie to different sides"
                )
    low = set(np.flatnonzero(verdict.confidence < DOUBTFUL).tolist()) - explained
    if low:
        listed = ", ".join(map(str, sorted(numbers[n] for n in low)))
        least = min(verdict.confidence[n] for n in low)
        warnings.append(
            f"source{'s' * (len(low) > 1)} {listed} may not be well separated "
            f"(confidence {least:.2f}); {_advice(scene, reasons)}"
        )
    return warnings


def _advice(scene: Scene, reasons: Reasons | None) -> str:
    count = len(scene.sources)
    if scene.separator == "close":
        return "compare it with its track, and listen for its own sound in the residual"
    if reasons is None:
        return "try another --seed, or --method auto"
    if any(source.label for source in scene.sources):
        return "check --turns, as each name must be one person and each person have one name"
    features, more, fewer = reasons.features, reasons.one_more, reasons.one_fewer
    if fewer > OVERRULING:
        return "nothing shows so many sources, so try a smaller --sources"
    if scene.estimated and count > 1 and fewer > max(more, MAY_BE):
        if features["next_link"] >= fewer:
            return f"someone who moved may have two files, so try --sources {count - 1}"
        return f"there may be one source fewer, so try --sources {count - 1}"
    if scene.estimated and more > MAY_BE:
        return f"there may be one more source, so try --sources {count + 1}"
    if count == 1:
        return "it may hold noise or a second source; if it is the latter, give --sources 2"
    if features["least_angle"] < np.log(_ANGLE):
        return "two places lie close together; if you know the count, give --sources"
    if features["crowded"] and scene.separator == "ensemble":
        return "more sources sound at once than there are microphones, so record with more"
    return "listen to it; if the count is wrong give --sources, or if you know the turns, --turns"
