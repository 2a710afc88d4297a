"""The examples for the judge's questions on edits and on frames. The answers come from each drawn
scene's true images."""

from unittest.mock import patch

import numpy as np
from judge_trials import Examples, prepared
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

from srilrma_cli.dsp.spans import flags_at
from srilrma_cli.files.rttm import read_turns
from srilrma_cli.judge import evidence as judged
from srilrma_cli.judge.activity import activity_features
from srilrma_cli.judge.search import Limits, search
from srilrma_cli.scene.excerpt import choose_excerpt
from srilrma_cli.scene.frames import follow
from srilrma_cli.scene.tdoa import PATCH_MS

NOISE_SHARE = 0.35  # A class that is partly a source's is that source's.
PURE, RECOGNISABLE = 0.65, 0.3  # shares of a class that are one source's
LEAST_SECONDS = 0.6  # A source of which a crop has less may be found or not.
CROP_PATCHES = 45, 250  # Crops of 3 to 16 s give more examples, and of short clips.
# A mover's two classes are more than a sway apart if their signatures are less alike than the first
# of these, or than the second while their paths are so many radians apart.
OTHER_PLACE, OTHER_PATH, STEP = 0.3, 0.7, 0.15
LINK_IMPORTANCE = 2  # A mover needs every one of their links, and few of the scenes have a mover.
SECOND, REMARK_PATCHES = 16, (14, 40)
EASY_SHARE, FRAME_SHARE = 0.25, 0.12  # So much is kept of the many plain pairs, and of the frames.
# A search follows the truth in this share of the scenes. Otherwise it follows the weights as they
# stand, with this spread added to the log odds, so that there are examples of where it goes astray.
BY_TRUTH, WAVERING = 0.3, 0.5


def edit_examples(scene):
    """Whether each edit on the judge's way is right, and whether a source sounds in each frame."""
    if scene.suite == "close":
        return []
    recording, rng = prepared(scene, ref_channel=1), np.random.default_rng(scene.facts["seed"])
    plan, rate = recording.plan, recording.plan.working_rate
    if rate != recording.original.rate or plan.channels[0]:
        return []
    images = np.hstack([scene.images[:, a:b] for a, b in plan.time_map.spans]) / plan.repairs.level
    images = np.pad(images, ((0, 0), (plan.repairs.lags.max(), -plan.repairs.lags.min())))
    excerpt = choose_excerpt(recording)
    signal, parts = recording.working(excerpt), np.hstack([images[:, a:b] for a, b in excerpt])

    found, whose, examples = _searched(scene, signal, parts, rate, rng, _moves(scene))
    examples += _activity_examples(scene, recording, found, whose, images, rng)
    for varied, parts_of_it, moves in _variations(
        scene, signal, parts, PATCH_MS * rate // 1000, rng
    ):
        examples += _searched(scene, varied, parts_of_it, rate, rng, moves)[2]
    return examples


def _moves(scene):
    return scene.suite in ("moving", "walking") or scene.facts.get("cut", False)


def _searched(scene, signal, images, rate, rng, moves):
    """What the search finds, whose each of its classes is, and the examples on its way."""
    evidence, examples, whose = judged.Evidence.proposed(signal, rate), [], []
    owners, seconds = _owners(scene, evidence.model.front, signal[0], images)
    fitted, by_truth = judged.Evidence._odds.func, rng.random() < BY_TRUTH

    def odds(now):
        whose[:], answers, importance = _answers(now, owners, seconds, moves)
        plain = (now.edit_features["signature"] < 0.1) & ~answers.any(axis=2)
        plain[:, -1] = False
        importance = (
            importance * np.where(plain, rng.random(plain.shape) < EASY_SHARE, 1)[..., None]
        )
        importance[plain] /= EASY_SHARE
        examples.append(Examples.of("edit", now.edit_features, answers, importance))
        if not by_truth:
            return fitted(now) + WAVERING * rng.standard_normal(answers.shape)
        alike = now.edit_features["signature"][..., None]
        return np.where(answers, np.exp(2 * alike + 0.3 * rng.standard_normal(answers.shape)), -9)

    def remembered(now):
        if "odds" not in vars(now):
            vars(now)["odds"] = np.where(np.eye(now.model.size + 1)[..., None], -9, odds(now))
        return vars(now)["odds"]

    with patch.object(judged.Evidence, "_odds", property(remembered)):
        found = search(evidence, Limits())
    return found, whose, examples


def _owners(scene, front, heard, images):
    """(bin, source and then clatter and noise, frame): each one's share of each point. Also for
    how many seconds each source sounds."""
    spectra = front.stft.analyse(np.vstack([images, heard - images.sum(axis=0)]))
    power = np.abs(spectra[..., np.searchsorted(front.stft.omega, front.omega)]) ** 2 + 1e-20
    clatter = np.maximum(power[-1] - 6 * np.median(power[-1], axis=0), 0) * scene.facts["clatter"]
    power = np.concatenate([power[:-1], [clatter, power[-1] - clatter]])
    shares = power / power.sum(axis=0)
    levels = power[:-2].sum(axis=2)
    sounding = levels > np.maximum(0.01 * levels.max(axis=1, keepdims=True), 1e-3 * levels.mean())
    shares[-1] *= NOISE_SHARE
    return np.ascontiguousarray(shares.transpose(2, 1, 0)), sounding.sum(axis=1) * PATCH_MS / 1000


def _answers(evidence, owners, seconds, moves):
    """Whose each class is, and (class, other, spare or same) with the importance of each."""
    model, sources = evidence.model, len(seconds)
    counts = np.sum((model.masks * (model.spectra.audible + 0.03)[:, None]) @ owners, axis=0) + 1e-6
    purity = counts / counts.sum(axis=1, keepdims=True)
    whose, main = purity.argmax(axis=1), np.zeros(len(counts), bool)
    merit = (purity**2 * np.sqrt(counts / counts.sum(axis=0)))[:-1, :-1]
    for n, source in zip(*linear_sum_assignment(merit, maximize=True), strict=True):
        if purity[n, source] > (RECOGNISABLE if source < sources else PURE):
            whose[n], main[n] = source, True
    whose[-1] = sources + 1
    pure = main | (purity.max(axis=1) > PURE)
    same = np.minimum(whose, sources)[:, None] == np.minimum(whose, sources)
    placed = pure & (whose < sources) & (evidence.features["alone"] > np.log1p(3)) & bool(moves)
    alike, angles = (evidence.edit_features[name] for name in ("signature", "angle"))
    apart = (alike < np.where(angles > np.log(STEP), OTHER_PATH, OTHER_PLACE)) & np.outer(
        placed, placed
    )
    spare = (whose[:, None] == whose) & ~apart
    spare[:, -1] = ~main & ~(placed & np.all(apart | ~(same & main), axis=1))

    # The last few edits decide the count, and a class's standing decides more than any one pair.
    importance = np.where(np.outer(pure, pure), 1, 0.3) * ~np.eye(len(pure), dtype=bool)
    importance[:, -1], importance[-1] = 2, 0
    moot = np.r_[seconds < LEAST_SECONDS, False, False][whose]
    importance[moot] = importance[:, moot] = 0
    importance /= max(model.size - sources, 1) ** 0.7
    importance[:, :-1][(same & ~spare)[:, :-1]] *= LINK_IMPORTANCE
    return whose, np.stack([spare, same], axis=2), np.stack([importance, importance], axis=2)


def _variations(scene, signal, images, step, rng):
    """Scenes that the generators lack, made by cutting this one: its signal, its images, and
    whether anyone moves."""
    count, levels = (
        signal.shape[1] // step,
        np.add.reduceat(images**2, np.arange(0, images.shape[1], step), axis=1),
    )
    levels, moves = levels[:, :count], _moves(scene)
    signal = signal[np.r_[0, 1 + rng.permutation(len(signal) - 1)][: rng.integers(2, 6)]]
    tilt = np.float32([1, rng.uniform(-0.95, 0.95)])  # Real microphones colour the sound.
    signal, images = (lfilter(tilt, np.float32([1]), each) for each in (signal, images))

    def at(kept):
        samples = np.ravel(step * kept[:, None] + np.arange(step))
        return signal[:, samples], images[:, samples], moves

    if count > 2 * CROP_PATCHES[0]:
        length = int(rng.uniform(CROP_PATCHES[0], min(0.6 * count, CROP_PATCHES[1])))
        yield at(rng.integers(count - length) + np.arange(length))
    in_turns, draw = scene.facts["content"] == "turns", rng.random()
    if scene.suite in ("talk", "lapels", "at_once") and len(levels) < 4 and draw < 0.2:
        # Everyone's place changes at once, as the device is turned or an editor moves a track.
        turn = int(rng.uniform(0.3, 0.7) * signal.shape[1])
        moved = np.vstack(
            [signal[:1], np.roll(signal[1:], rng.integers(8, 64) * rng.choice([-1, 1]), axis=1)]
        )
        later = moved if rng.random() < 0.5 else np.roll(signal, 1, axis=0)
        yield np.hstack([signal[:, :turn], later[:, turn:]]), images, True
    elif in_turns and draw < 0.3 and not moves:
        # Each speaks once, as in a round of introductions, which must not pass for new seats.
        seconds = levels[:, : count // SECOND * SECOND].reshape(len(levels), -1, SECOND).sum(axis=2)
        alone = np.flatnonzero(seconds.max(axis=0) > 0.9 * seconds.sum(axis=0))
        alone = alone[np.argsort(seconds[:, alone].argmax(axis=0), kind="stable")]
        if len(alone) > 5:
            yield at(np.ravel(SECOND * alone[:, None] + np.arange(SECOND)))
    elif in_turns and draw < 0.5 and not moves:  # The first talker makes a single remark.
        speaks = levels[0] > 0.01 * np.percentile(levels[0], 99)
        clear = np.flatnonzero(speaks & (levels[0] > 3 * levels[1:].sum(axis=0)))
        remark = clear[rng.integers(max(len(clear) - SECOND, 1)) :][: rng.integers(*REMARK_PATCHES)]
        kept = np.union1d(np.flatnonzero(np.convolve(speaks, np.ones(9), "same") == 0), remark)
        if len(kept) > 10 * SECOND:
            yield at(kept)
    elif in_turns and draw < 0.7:  # A lecturer has nobody else to be compared with.
        own, others = (
            np.convolve(each, np.ones(SECOND), "same")
            for each in (levels[0], levels[1:].sum(axis=0))
        )
        kept = np.flatnonzero((others < 0.02 * own.mean()) & (own > 0.1 * own.mean()))
        if len(kept) > 5 * SECOND:
            yield at(kept)


def _activity_examples(scene, recording, found, whose, images, rng):
    """Only where the sources were found, as the frames cannot make up for a wrong count."""
    talkers = [whose[group[0]] for group in found.groups]
    if sorted(talkers) != list(range(len(images))):
        return []
    model, time_map, rate = found.evidence.model, recording.plan.time_map, recording.original.rate
    frames, step = follow(recording, model), PATCH_MS * rate // 1000
    times, (turns,) = (
        np.arange(len(frames.breadth)) * step,
        read_turns(scene.folder / "turns.rttm").values(),
    )
    truths = []
    for talker in talkers:
        spans = [(t.start * rate, t.end * rate) for t in turns if t.talker == f"image_{talker + 1}"]
        truths.append(
            flags_at(map(tuple, time_map.active(np.reshape(spans, (-1, 2)))), times, 0, 0)
        )
    heard = recording.working([(0, time_map.length)])[0]
    wanted = images.sum(axis=0)[: len(heard)]
    wanted, rest = (
        np.abs(
            model.front.stft.analyse([wanted, heard - wanted] * np.ones((2, 1), "f4"))[
                :, : len(times)
            ]
        )
        ** 2
    )
    clatter = np.maximum(rest - 6 * np.median(rest, axis=0), 0).sum(axis=1) * scene.facts["clatter"]
    truths.append(clatter > np.maximum(0.2 * wanted.sum(axis=1), 2 * np.median(rest.sum(axis=1))))
    return [
        Examples.of(
            "active",
            activity_features(
                frames, found.groups, number if number < len(talkers) else -1, recording.mics
            ),
            truth[:, None],
            rng.random((len(truth), 1)) < FRAME_SHARE,
        )
        for number, truth in enumerate(truths)
    ]
