"""The examples for the judge's questions on scenes and results. The answers come from each drawn
scene's true images."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
from judge_trials import Bled, Examples, analysed, answering, chosen, only, remembering, separated
from training_scenes import ROUGH_SEEDS

from srilrma_cli.judge.instruments import next_source
from srilrma_cli.judge.model import SURE
from srilrma_cli.judge.rivals import result_features
from srilrma_cli.pipeline import rivals
from srilrma_cli.scene.tracks import Source, Track

# Few examples answer these questions, so they get only the features that should bear on them.
OF_A_HIDDEN_SOURCE = """known note_gain each_note_gains notes_moved beside_the_last beside_the_next
    note_pitch note_angle least_shrink floor unsettled ripple least_gliding most_held least_peak
    least_odds next_odds overlap pair left_over"""
OF_THE_NOISE = """floor unsettled ripple least_loudness least_peak least_gliding most_held unowned
    audible"""
# Drawn conversations have more people than scenes in which all sound at once. That is no reason to
# choose a separator, so the count is left out. The length stays, as turns need sound to learn from.
OF_THE_TURNS = """lone crowded strays contested accompanied second_alone most_held floor overlap
    ruled clip_length"""
OF_THE_OUTPUTS = {
    "own_track": "likeness most_likeness residual outputs",
    "published": "output_share likeness most_likeness shared residual outputs",
}
# Of a result's merit, in dB: a cleaner file is no better, and a good result gains this much.
ENOUGH_DB, GOOD_DB = 25, 4
SOLO_IMPORTANCE = 2  # Splitting a lone source harms it, whereas two in one file are as they came.
LOSER_IMPORTANCE = 0.1  # The judge will seldom choose the separator that does worse.
ROUGH_IMPORTANCE = 0.4  # Such noise is rare, and would make the judge doubt every lone talker.
CONVERSATIONS = "talk", "meeting", "lapels", "crowd", "walking"
PUBLISHED = "ilrma", "auxiva", "tdoa-ilrma", "fastmnmf"


def hidden_examples(scene):
    """Whether there is one more source, as the missing ones are added in turn."""
    if scene.suite in ("close", "moving", "background", *CONVERSATIONS):
        return []
    reasons, examples = chosen(scene, hidden=-SURE, in_turns=SURE).reasons, []
    if not reasons:  # The channels share no sound.
        return []
    talkers = list(reasons.talkers)
    for count in range(len(talkers), max(scene.wanted, len(talkers)) + 1):
        place, hints = next_source(reasons.found.evidence, talkers, reasons.features)
        importance = SOLO_IMPORTANCE if scene.wanted == 1 else 1
        features = only(hints, OF_A_HIDDEN_SOURCE)
        examples.append(Examples.of("hidden", features, count < scene.wanted, importance))
        talkers.append(Source((Track(place, ()),)))
    return examples


def _merit(outcome):
    return np.minimum(outcome.after_db, ENOUGH_DB).mean() + GOOD_DB * (
        outcome.good - outcome.harmed
    )


def _comparison(question, features, yes, no):
    return Examples.of(question, features, yes > no, np.clip(abs(yes - no) / GOOD_DB, 0.3, 2))


def rival_examples(scene):
    """Whether the notes do better than the ensemble."""
    if not scene.facts["content"].startswith(("music", "voice_and")) or scene.suite == "close":
        return []
    analysis, merits = chosen(scene, in_turns=-SURE), []
    if not analysis.scene.musical or len(analysis.scene.sources) != scene.wanted:
        return []
    with patch.object(rivals, "rival_features", wraps=rivals.rival_features) as shown:
        for odds in SURE, -SURE:
            with answering(rivals, try_notes=SURE, by_notes=odds):
                merits.append(_merit(separated(scene, analysis)[0]))
    if not shown.called:
        return []
    before, both = (
        result_features(shown.call_args.args[0]),
        rivals.rival_features(*shown.call_args.args),
    )
    return [_comparison("try_notes", before, *merits), _comparison("by_notes", both, *merits)]


def _quality(outcome, verdict, importance=1):
    known, features = ~np.isnan(outcome.whole), verdict.features
    features = only(features, OF_THE_OUTPUTS.get(verdict.question) or " ".join(features))
    return Examples.of(verdict.question, features, np.nan_to_num(outcome.whole), importance * known)


def result_examples(scene):
    """Whether turns do better than the ensemble, whether denoising helps a lone source, and
    whether each file then holds one whole source."""
    count, number = scene.facts["sources"], scene.facts["seed"] // 10
    if scene.suite == "close":
        worse = Bled(scene.folder)
        trials = (
            (scene, analysed(scene)),
            (worse, analysed(worse, ref_channel="own", sources=count)),
        )
        return [_quality(*separated(*trial)) for trial in trials]
    with remembering():
        examples = _separator_examples(scene)
    if (
        scene.suite in ("at_once", "brief", "clip", "plain")
        and count <= scene.read()[0].shape[1]
        and number % 2
    ):
        method = PUBLISHED[number // 2 % len(PUBLISHED)]
        examples.append(_quality(*separated(scene, analysed(scene, method=method, sources=count))))
    weight = ROUGH_IMPORTANCE if scene.facts["seed"] in ROUGH_SEEDS else 1
    return [
        each if each.question == "noisy" else each._replace(importance=weight * each.importance)
        for each in examples
    ]


def _separator_examples(scene):
    by_turns = chosen(scene, hidden=-SURE, in_turns=SURE, noisy=-SURE)
    if not by_turns.reasons:
        return []
    features, results = by_turns.reasons.features, {}
    counted = scene.wanted <= len(by_turns.scene.sources) <= scene.facts["sources"]
    if by_turns.scene.separator == "gss":
        results["guided"] = separated(scene, by_turns)
        # The ensemble is slow, and cannot serve many people or save a wrong count.
        plain = results["guided"][0].good or features["crowded"] or not counted
        if scene.facts["content"].startswith(("turns", "over")) and plain:
            return [
                _comparison("in_turns", only(features, OF_THE_TURNS), GOOD_DB, 0),
                _quality(*results["guided"]),
            ]
    at_once = chosen(scene, in_turns=-SURE, noisy=-SURE)
    results["blind"], examples = separated(scene, at_once), []
    if len(at_once.scene.sources) == 1:
        results["denoised"] = separated(
            scene, replace(at_once, scene=replace(at_once.scene, noisy=True))
        )
    merits = {name: _merit(outcome) for name, (outcome, _) in results.items()}
    if "denoised" in merits and counted:
        examples.append(
            _comparison("noisy", only(features, OF_THE_NOISE), merits["denoised"], merits["blind"])
        )
    if "guided" in merits:
        blind = max(merit for name, merit in merits.items() if name != "guided")
        examples.append(
            _comparison("in_turns", only(features, OF_THE_TURNS), merits["guided"], blind)
        )
    best = max(merits, key=merits.get)
    return examples + [
        _quality(*results[name], 1 if name == best else LOSER_IMPORTANCE) for name in results
    ]
