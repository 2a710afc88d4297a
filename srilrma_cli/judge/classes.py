"""What the scene model shows about each of its classes, the noise's included."""

import numpy as np

from ..scene.model import SceneModel
from ..scene.tdoa import PATCH_MS
from ..scene.voices import Voicing
from .model import Features

_FRAME_SECONDS = PATCH_MS / 1000
_OCTAVES_HZ = 0, 300, 700, 1500, 3000
HELD = 0.35  # A held note's fine spectrum has a higher correlation than this over 200 ms.


def class_features(model: SceneModel, voicing: Voicing) -> Features:
    paths, spectra, weights = model.paths, model.spectra, model.weights
    frames, breadth = weights.shape[1], spectra.trust.mean(axis=0)
    ruling = weights**2 * breadth + 1e-9  # These frames show a class best.

    def own(values: np.ndarray, counts: np.ndarray = ruling) -> np.ndarray:
        return np.sum(counts * values, axis=1) / (counts.sum(axis=1) + 1e-20)

    def in_frames(patches: np.ndarray) -> np.ndarray:
        return np.pad(patches, (0, frames - len(patches)))

    added, onsets = model.of_paths(paths.added), in_frames(paths.weights)
    energy, speaking = np.einsum("ikj,ij->kj", model.masks, spectra.power), model.speaking + 1e-4
    # A held note keeps the fine structure of the spectrum for three frames; speech does not.
    levels = np.log1p(spectra.power / spectra.floor)
    fine = np.diff(np.log(spectra.power + spectra.floor), axis=0)
    fine /= np.linalg.norm(fine, axis=0) + 1e-9
    held, loudness = np.sum(fine * np.roll(fine, 3, axis=1), axis=0), levels.mean(axis=0)
    gliding, timbre = voicing.gliding[:frames], voicing.timbre[:frames]
    speech = own(gliding, speaking)
    # This is about the log likelihood that the excerpt would lose without the class.
    loss = -np.einsum("ikj,ij->k", np.log(1.001 - model.masks[::2]), spectra.trust[::2]) + 1e-3
    mass = model.masses.sum(axis=0)
    spectrum = np.einsum("ikj,ij->ki", model.masks, spectra.power) + 1e-30
    octaves = np.add.reduceat(
        spectrum, np.searchsorted(model.front.hertz, _OCTAVES_HZ).clip(max=len(fine)), axis=1
    )
    octaves = np.log(octaves / octaves.sum(axis=1, keepdims=True) + 1e-4)
    loud = (
        weights**4 * breadth**2 + 1e-12
    )  # In these frames, the sound is nearly all a class's own.
    mean_timbre = loud @ timbre / loud.sum(axis=1, keepdims=True)
    voiced, pitch = voicing.voiced[:frames], voicing.pitch[:frames]
    match = model.match(model.places)
    return {
        # How much direct sound it explains.
        "has_path": [bool(each) for each in model.owned_paths],
        "share": np.log(added.sum(axis=1) / (paths.added[0].sum() + 1e-20) + 1e-3),
        "evidence": np.log1p(added.sum(axis=1)),
        "patches": np.log1p(added.sum(axis=1) ** 2 / (np.sum(added**2, axis=1) + 1e-20)),
        "match": own(in_frames(paths.match.max(axis=0)), ruling * onsets + 1e-9),
        "own_match": own(in_frames(paths.match.max(axis=0)), added),
        "at_own_place": np.diag(match),
        "at_a_path": model.match(paths.places).max(axis=1),
        "onsets": np.log(own(onsets) / (onsets.mean() + 1e-9) + 0.03),
        "rising": own(loudness - np.roll(loudness, 1)),
        # How much of the excerpt it wins.
        "bins": np.log(mass / mass.sum() + 1e-3),
        "beside_most": np.log(mass / mass[:-1].max() + 1e-3),
        "energy": np.log(energy.sum(axis=1) / energy.sum() + 1e-4),
        "alone": np.log1p(np.sum(weights > 0.5, axis=1) * _FRAME_SECONDS * 4),
        "quite_alone": np.log1p(np.sum(weights > 0.8, axis=1) * _FRAME_SECONDS * 4),
        "peak": own(weights),
        "low_share": own(model.low / model.low.sum(axis=0)),
        "lasting": np.log(
            energy.sum(axis=1) ** 2 / (np.sum(energy**2, axis=1) + 1e-30) / frames + 1e-4
        ),
        "steadiness": own(np.roll(weights, 2, axis=1)) / own(weights),
        "loss": np.log(np.maximum(loss, 1) / len(model.masks)),
        "decisiveness": np.log(np.maximum(2 * loss / mass, 0.5)),
        # What it sounds like.
        "periodicity": own(voicing.periodicity[:frames], speaking),
        "gliding": speech,
        "less_gliding": np.log((speech + 0.05) / (speech[:-1].max() + 0.05)),
        "glide_time": np.log1p(speaking @ gliding),
        "held": own(held),
        "voice_or_notes": np.log(speaking @ (gliding | (held > HELD)) + 0.3),
        "low": np.log(model.low.sum(axis=1) / (energy.sum(axis=1) + 1e-30) + 1e-2),
        "bright": own(timbre[:, timbre.shape[1] // 2 :].mean(axis=1)),
        "loudness": own(loudness),
        "louder": own(loudness) - loudness.mean(),
        "voiced": own(voiced, loud),
        "loud_gliding": own(gliding, loud),
        "pitch": own(pitch, speaking * voiced + 1e-12),
        "jitter": own(np.log(voicing.glide[:frames] + 0.01), speaking),
        "flatness": own(
            np.log(spectra.power).mean(axis=0) - np.log(spectra.power.mean(axis=0)), loud
        ),
        "breadth": own(breadth, loud),
        "changing": np.log(
            own(np.mean(timbre**2, axis=1), loud) - np.mean(mean_timbre**2, axis=1) + 0.1
        ),
        "flux": own(np.abs(timbre - np.roll(timbre, 1, axis=0)).mean(axis=1), loud),
        "abrupt": own(np.abs(loudness - np.roll(loudness, 1)), loud),
        "peaky": np.log(np.sum(model.masses**2, axis=0) * len(spectrum.T) / mass**2),
        **{f"above_{hertz}_hz": octaves[:, n] for n, hertz in enumerate(_OCTAVES_HZ)},
    }


def excerpt_features(model: SceneModel) -> Features:
    """What all the classes have in common."""
    paths, breadth = model.paths, model.spectra.audible.mean(axis=0) + 1e-6
    return {
        "seconds": np.log(model.weights.shape[1] * _FRAME_SECONDS),
        "classes": np.log(model.size),
        "audible": np.log(breadth.mean() + 0.01),
        "ruled": np.average(model.weights.max(axis=0), weights=breadth),
        "first_match": np.average(paths.match[0], weights=paths.added[0] + 1e-9),
        "coincident": paths.coincident,
        "wide": np.log(paths.apertures.mean()),
        "pair": model.covariances.shape[-1] == 2,
        "three": model.covariances.shape[-1] == 3,
    }
