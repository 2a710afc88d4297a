"""Improves a scene model by the edits that the judge accepts, and groups its classes into sources.

An edit merges two classes, drops one, links two as places of one source, or gives one to the
residual. Each is accepted at even odds. Flags do not change the odds, but only how high they must
be: --sources and priors protect the classes that they ask for.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..options import MAX_SOURCES
from ..scene.places import Places
from ..scene.priors import at_priors
from .evidence import Evidence
from .model import SURE, probability

Group = list[int]  # the classes of one source

# The user's word outweighs the judge's unless the log odds against it are higher than this. It
# counts for less where it would keep one talker in two files, which harms both.
OVERRULING, _SPLITTING = 3.5, 2.0
_AT_ONCE = 1.5  # Edits with higher log odds are made together; others wait for the next fit.
_SWAY = np.log(0.03)  # One source's classes that are fewer radians apart are one place.
_MEASURED = 0.7  # A measured place may be out by this much less than a prior, as a share.


@dataclass(frozen=True)
class Limits:
    """What the user, or a stream's past, says of the sources."""

    fewest: int = 0
    most: int = MAX_SOURCES
    places: Places | None = None  # where some of them are
    measured: bool = False  # whether those places were measured, and so are exact

    def needed(self, count: int) -> float:
        """The log odds that an edit needs in order to take one from so many sources."""
        return _SPLITTING if count <= self.fewest else -OVERRULING if count > self.most else 0

    def pinned(self, evidence: Evidence) -> list[int]:
        """The classes at the known places."""
        if self.places is None:
            return []
        doubts = probability(evidence.unwanted) / 2
        doubts = _MEASURED + (1 - _MEASURED) * doubts if self.measured else doubts
        places = evidence.model.places.take(slice(-1))
        found = at_priors(self.places, places, evidence.paths.apertures, doubts)
        return [n for n in found if n is not None]


@dataclass(frozen=True)
class Found:
    evidence: Evidence
    groups: list[Group]  # the surest source first, each with its surest class first
    closest: float  # the log odds of the least sure edit that took a source away

    @property
    def odds(self) -> np.ndarray:
        """For each source, the log odds against the likeliest edit that would take it away."""
        return _standing(self.evidence, self.groups)

    @property
    def links(self) -> np.ndarray:
        """(source, source): the log odds that two are one."""
        return link_odds(self.evidence, self.groups)


def search(evidence: Evidence, limits: Limits, closest: float = SURE) -> Found:
    while merges := _next_merges(evidence, limits):
        closest = min(closest, *(evidence.spare[gone].max() for gone in merges))
        evidence = replace(evidence, model=evidence.model.edited(merges))

    groups, pinned = [[n] for n in range(evidence.model.size)], limits.pinned(evidence)
    while len(groups) > 1:
        odds = np.c_[link_odds(evidence, groups), _one_too_many(_unwanted(evidence, groups))]
        known = np.array([bool(set(group) & set(pinned)) for group in groups])
        needed = np.where(
            np.outer(known, np.r_[known, True]), OVERRULING, limits.needed(len(groups))
        )
        margins = np.where(np.eye(*odds.shape), -np.inf, odds - needed)
        if margins.max() <= 0 and len(groups) <= MAX_SOURCES:
            break
        gone, heir = np.unravel_index(margins.argmax(), margins.shape)
        closest = min(closest, odds[gone, heir])
        # A class that is no place of its own, and no stray, must leave its sound to the others.
        if heir < len(groups):
            angles = evidence.edit_features["angle"][np.ix_(groups[gone], groups[heir])].max(axis=0)
            heir_class = groups[heir][angles.argmin()]
            needless = angles.min() < _SWAY or evidence.spare[groups[gone], heir_class].min() > 0
        else:
            heir_class, needless = evidence.model.size, evidence.same[groups[gone], -1].min() < 0
        if needless:
            fewer = evidence.model.edited(dict.fromkeys(groups[gone], heir_class))
            return search(replace(evidence, model=fewer), limits, closest)
        if heir < len(groups):
            groups[heir] += groups[gone]
        del groups[gone]

    for group in groups:
        group.sort(key=lambda n: -evidence.features["alone"][n])
    surest = np.argsort(-_standing(evidence, groups), kind="stable")
    return Found(evidence, [groups[n] for n in surest], float(closest))


def _next_merges(evidence: Evidence, limits: Limits) -> dict[int, int]:
    """Each class that is to go, with the one that takes it in. No class has a part in two edits
    unless it is the heir in both."""
    spare, noise, pinned = evidence.spare.copy(), evidence.model.size, limits.pinned(evidence)
    spare[np.ix_(pinned, [*pinned, noise])] -= OVERRULING
    if limits.measured:  # A merge would blur the place by which a stream knows its walker again.
        known = np.isin(range(noise), pinned)
        spare[:, :-1] -= _AT_ONCE * (known[:, None] | known)
    wanted = set(np.flatnonzero(evidence.same[:, -1] < OVERRULING).tolist())
    merges: dict[int, int] = {}
    for gone in np.argsort(-spare.max(axis=1), kind="stable").tolist():
        # A count that is too high is lowered later, as a link may then be the better edit.
        needed = max(limits.needed(len(wanted)) * (gone in wanted), _AT_ONCE * bool(merges), 0)
        heir = int(spare[gone, :-1].argmax())
        heir = heir if spare[gone, heir] > 0 else noise
        free = gone not in merges.values() and heir not in merges and len(merges) + 1 < noise
        if free and spare[gone].max() > needed:
            merges[gone] = heir
            wanted.discard(gone)
    return merges


def link_odds(evidence: Evidence, groups: list[Group]) -> np.ndarray:
    """(group, group): the log odds that two are one source. Those of their classes' pairs add up,
    as a walker leaves a little evidence at each place."""
    same = evidence.same
    odds = [
        [np.logaddexp.reduce(same[np.ix_(a, b)], None, initial=-np.inf) for b in groups]
        for a in groups
    ]
    return np.where(np.eye(len(groups)), -SURE, odds).clip(-SURE, SURE)


def _unwanted(evidence: Evidence, groups: list[Group]) -> np.ndarray:
    """The log odds that a group is needless or a stray, which takes all of its classes."""
    return np.array([evidence.unwanted[group].min() for group in groups])


def _one_too_many(unwanted: np.ndarray) -> np.ndarray:
    """The judge may be sure that one group is needless, but not which. So the chances of all count
    against the likeliest, as far as doubling its odds."""
    chance = min(probability(unwanted).sum(), probability(unwanted.max() + np.log(2)))
    return np.where(unwanted == unwanted.max(), np.log(chance / (1 - chance)), unwanted)


def _standing(evidence: Evidence, groups: list[Group]) -> np.ndarray:
    return -np.maximum(_unwanted(evidence, groups), link_odds(evidence, groups).max(axis=1))
