"""What the scene model shows about whether two of its classes are one source's.

A swaying head changes the signature only at high frequencies, whereas another seat changes it at
all of them. A reflection sounds with its source, and late echo just after it. A walker's places lie
near each other and hand over without a pause. After a change of seat, the old place falls silent
for good. In all these cases the voice stays the same.
"""

import numpy as np

from ..dsp.smoothing import smoothed
from ..dsp.spans import widened
from ..dsp.steering import adjoint
from ..scene.cacgmm import divergences, matrices
from ..scene.identity import pitch_histograms, voice_neighbours
from ..scene.model import SceneModel
from ..scene.places import Places
from ..scene.signatures import signatures
from ..scene.voices import Voicing
from .model import Features

_BAND_STARTS_HZ = {"bass": 0, "low": 600, "middle": 1500, "high": 3000}
_LOADING = 0.03  # This is added to the noise's covariance, which few frames may have shown.
_FOLD_FRAMES = 6  # Signatures are compared across two folds, which take turns in such stretches.
_REACH = 10  # A walker takes a step within this many frames (0.64 s) on each side of a sound.
_SPEAKS = 5  # A class must rule this many frames to count as somebody else.
_UNLIKE = -2.5  # People who sound nothing alike have this likeness of voice.


def pair_features(model: SceneModel, voicing: Voicing) -> Features:
    """Each is (class, other)."""
    features = {
        **_in_space(model),
        **_in_shared_bins(model),
        **_in_time(model),
        **_in_voice(model, voicing),
    }
    # These ask what the others do while one of the two takes over from the other for good.
    shares = model.weights * model.pitched
    apart, voice, company = _one_after_the_other(shares**3), features["voice"], features["around"]
    speaks = np.r_[np.sum(shares[:-1] ** 2, axis=1) > _SPEAKS, False]
    third = speaks & ~np.eye(len(speaks), dtype=bool)
    third = third[:, None] & third

    def greatest(values: np.ndarray, least: float) -> np.ndarray:
        return np.max(values, axis=2, where=third, initial=least)

    rival, follows = greatest(np.maximum(voice[:, None], voice), _UNLIKE), apart**6
    return features | {
        "follows": follows,
        "follows_among": follows * np.log1p(speaks.sum()),
        "follows_as_others_stay": follows * greatest(1 - apart[:, None] * apart, 0),
        "follows_as_likest": follows * np.minimum(voice - rival, 1),
        "likest": np.minimum(voice - rival, 2),
        "talked_over": greatest(np.minimum(company[:, None], company), 0),
    }


def _in_space(model: SceneModel) -> dict[str, np.ndarray]:
    places, apertures, masses = model.places, model.paths.apertures, model.masses
    edges = np.searchsorted(model.front.hertz, list(_BAND_STARTS_HZ.values()))
    edges = np.minimum(edges, len(masses) - 1)

    def in_bands(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, edges, axis=0)

    # A class is compared with another in the bins where it has its own sound.
    apart = (
        in_bands(divergences(model.covariances) * masses[..., None]) / in_bands(masses)[..., None]
    )
    # Each fold has its own chance errors, so the product of two folds' signatures has none.
    fold = np.arange(model.weights.shape[1]) // _FOLD_FRAMES % 2
    folds = np.vstack([model.weights**3 * (fold == n) for n in (0, 1)])
    first, second = np.split(signatures(model.spectra, folds), 2)
    shared = in_bands(first.swapaxes(0, 1) @ second.transpose(1, 2, 0)).astype(float)
    sizes = np.sqrt(
        in_bands(np.sum(first**2, axis=2).T.astype(float)) * in_bands(np.sum(second**2, axis=2).T)
    )

    def likeness(shared: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        own = np.maximum(np.diag(shared), 0.03 * sizes) + 1e-20
        return np.clip((shared + shared.T) / 2 / np.sqrt(np.outer(own, own)), -1, 1.5)

    weighted = (model.masks[::2] * model.spectra.trust[::2, None]) @ model.masks[::2].swapaxes(1, 2)
    # A class's pattern of levels at the microphones outlasts a jump in their timing.
    colour = np.linalg.inv(model.front.white)[:, None]
    levels = np.log(
        np.einsum(
            "ikmn,ikmn->kim",
            colour @ model.covariances,
            np.broadcast_to(colour.conj(), model.covariances.shape),
        ).real
    )
    levels -= levels.mean(axis=2, keepdims=True)
    gains = np.einsum("kim,ik->km", levels, masses / masses.sum(axis=0))
    match = model.match(places)
    features = {
        "level_gap": np.log(np.abs(gains[:, None] - gains).mean(axis=2) + 0.02),
        "level_pattern": _correlations((levels - levels.mean(axis=0)).reshape(len(levels), -1)),
        "at_its_place": match,
        "beside_own_place": match - np.c_[np.diag(match)],
        "same_paths": _correlations(model.match(Places.joined([places, model.paths.places]))),
        "angle": np.log(places.angles(places, apertures).clip(0.02, 1)),
        "delay_angle": np.log(places.delay_angles(places, apertures).clip(0.02, 1)),
        "gain_angle": np.log(places.gain_angles(places).clip(0.02, 1)),
        "divergence": np.log(apart.mean(axis=0) + 0.003),
        "signature": likeness(shared.sum(axis=0), sizes.sum(axis=0)),
        "repeatable": (np.diag(shared.sum(axis=0)) / (sizes.sum(axis=0) + 1e-20))[:, None]
        * np.ones(len(first)),
        "confused": np.log(weighted.sum(axis=0) / (masses[::2].sum(axis=0)[:, None]) + 0.003),
        "same_bins": _correlations(masses.T / masses.sum(axis=1)),
    }
    for n, band in enumerate(_BAND_STARTS_HZ):
        features[f"{band}_divergence"] = np.log(apart[n] + 0.003)
        features[f"{band}_signature"] = likeness(shared[n], sizes[n])
    return features


def _in_shared_bins(model: SceneModel) -> dict[str, np.ndarray]:
    """The vowels and the consonants of one talker, or two notes of one instrument, differ in every
    bin that only one of them fills. So these compare only the sound in bins that both fill."""
    mics, sums = model.covariances.shape[-1], model.sums.swapaxes(0, 1)
    counts = sums[..., :mics].sum(axis=2, dtype=float)
    both = (
        np.minimum(counts[..., None], counts[:, None]) ** 2
        / (np.minimum(counts[..., None], counts[:, None]) + mics)
        + 1e-9
    )
    covariances = matrices(sums)
    # Whitened against the noise, one source's classes all point one way, whereas against the
    # recording's own mean they would only show how they differ.
    white = np.linalg.inv(np.linalg.cholesky(model.covariances[:, -1:] + _LOADING * np.eye(mics)))
    shapes = white @ covariances @ adjoint(white)
    shapes = shapes / np.einsum("ikmm->ik", shapes).real[..., None, None] - np.eye(mics) / mics
    shapes = shapes.reshape(*counts.shape, -1)
    products, apart = (shapes @ adjoint(shapes)).real, divergences(covariances)
    sizes = np.sqrt(np.einsum("ikk->ik", products)) + 1e-6

    def mean(values: np.ndarray) -> np.ndarray:
        return np.sum(both * values, axis=0) / both.sum(axis=0)

    return {
        "shared_bins": np.log(both.mean(axis=0) + 0.01),
        "shared_share": np.log(both.sum(axis=0) / np.einsum("ikk->k", both)[:, None] + 0.01),
        "shared_divergence": np.log(mean(np.minimum(apart, apart.swapaxes(1, 2))) + 0.003),
        "shared_shape": mean(products / sizes[..., None] / sizes[:, None]),
        "shared_point": np.log(mean(sizes[..., None] * np.ones_like(both)) + 0.01),
    }


def _in_time(model: SceneModel) -> dict[str, np.ndarray]:
    shares = model.weights * model.spectra.audible.mean(axis=0)
    present = np.minimum(2 * model.weights * model.pitched, 1) ** 2
    before, after = (
        np.roll(widened(present, 0, _REACH - 1), 1, axis=1),
        np.roll(widened(present, _REACH - 1, 0), -1, axis=1),
    )
    own = (present + 1e-6) / (present + 1e-6).sum(axis=1, keepdims=True)
    window = np.hanning(5 * _REACH)  # A second and a half evens out the syllables.
    return {
        "together": _correlations(smoothed(shares, axis=1)),
        "in_its_turns": _correlations(np.array([np.convolve(row, window) for row in present])),
        "just_after": own @ (np.roll(present, 2, axis=1) - np.roll(present, -2, axis=1)).T,
        "beside": own @ np.maximum(before, after).T,
        "around": own @ np.minimum(before, after).T,
    }


def _in_voice(model: SceneModel, voicing: Voicing) -> dict[str, np.ndarray]:
    neighbours = voice_neighbours(model, voicing)
    voiced = neighbours.sum(axis=1) + 1
    over_chance = (neighbours / voiced[:, None] + 0.02) * voiced.sum() / voiced
    voice = np.log(over_chance * over_chance.T) / 2
    pitches = pitch_histograms(model, voicing) + 1e-9
    pitches = np.sqrt(pitches / pitches.sum(axis=1, keepdims=True))
    return {
        "voice": voice,
        "sure_voice": voice * np.log(np.minimum.outer(voiced, voiced)),
        "other_pitches": np.log(1.01 - pitches @ pitches.T),
    }


def _correlations(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-20
    return centred @ centred.T


def _one_after_the_other(weights: np.ndarray) -> np.ndarray:
    """1 where all of one class's sound comes before the other's, and 0 where they alternate."""
    weights = (weights + 1e-9) / (weights + 1e-9).sum(axis=1, keepdims=True)
    later = weights @ weights.cumsum(axis=1).T
    return np.abs(later - later.T)
