"""Runs the pipeline on drawn scenes for the judge's fit."""

from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from drawn import Drawn, snr

from srilrma_cli.dsp.recording import InMemory
from srilrma_cli.dsp.stft import Stft
from srilrma_cli.dsp.threads import using_threads
from srilrma_cli.files.priors import load_knowledge
from srilrma_cli.judge import choice
from srilrma_cli.judge.model import table_of
from srilrma_cli.judge.verdict import check_result
from srilrma_cli.pipeline import result, run
from srilrma_cli.prepare.selection import select_channels
from srilrma_cli.resolving import resolve

MORE_BLEED = 3  # times the amplitude: drawn close microphones hardly ever fail without it


class Bled(Drawn):
    """A close-miked scene with more bleed and noise."""

    def read(self):
        mix, rate = super().read()
        return self.images.T + MORE_BLEED * (mix - self.images.T), rate

    @cached_property
    def facts(self):
        stft, own = Stft(1024, 256), self.images
        wanted, heard = stft.analyse(own), stft.analyse(self.read()[0].T)
        mask = np.abs(wanted) ** 2 / (np.abs(wanted) ** 2 + np.abs(heard - wanted) ** 2 + 1e-20)
        ideal = stft.synthesise(mask * heard, own.shape[1])
        gains = [
            snr(s, y) - snr(s, x) for s, y, x in zip(own, ideal, self.read()[0].T, strict=True)
        ]
        return Drawn(self.folder).facts | {"ideal_db": gains}

    @cached_property
    def images(self):
        return Drawn(self.folder).images


class Examples(NamedTuple):
    question: str
    names: list[str]
    table: np.ndarray  # (example, feature)
    answers: np.ndarray  # (example, answer)
    importance: np.ndarray

    @classmethod
    def of(cls, question, features, answers, importance=1):
        """Only those that have some importance."""
        table = table_of(features, list(features)).reshape(-1, len(features)).astype("f4")
        answers = np.reshape(answers, (len(table), -1))
        importance = np.broadcast_to(np.reshape(importance, (-1, answers.shape[1])), answers.shape)
        kept = importance.any(axis=1)
        return cls(
            question, list(features), table[kept], answers[kept], np.float32(importance[kept])
        )


def _given(scene, turns, options):
    settings, recording = resolve(options), InMemory(*scene.read())
    knowledge = replace(load_knowledge(settings), turns=turns)
    return (
        recording,
        select_channels(recording.channels, recording.rate, settings, knowledge),
        settings,
    )


def prepared(scene, **options):
    return run.prepare(*_given(scene, (), options))


def analysed(scene, turns=(), **options):
    return run.analyse(*_given(scene, turns, options))


def separated(scene, analysis):
    """The outcome in the order of the blocks' outputs, and the verdict on them."""
    pieces, verdicts = [], []

    def check(*shown):
        verdicts.append(check_result(*shown))
        return verdicts[-1]

    with using_threads(1), patch.object(result, "check_result", check):
        run.separate(analysis, pieces.append, lambda _: None)
    outputs = np.concatenate([piece.sources[:, 0] for piece in pieces], axis=1)
    return scene.outcome(outputs), verdicts[0]


@contextmanager
def answering(module, **answers):
    """Within it, the judge gives these log odds to that module's questions of those names."""
    fitted = module.log_odds

    def log_odds(question, features):
        return np.array([answers[question]]) if question in answers else fitted(question, features)

    with patch.object(module, "log_odds", log_odds):
        yield


@contextmanager
def remembering():
    """Within it, one scene's search and turns are worked out once, whatever else is varied."""
    known = {}

    def once(compute, key):
        def remembered(*given):
            if (at := (compute, key(*given))) not in known:
                known[at] = compute(*given)
            return known[at]

        return remembered

    proposed = once(choice.Evidence.proposed, lambda signal, _, fewest: (signal.tobytes(), fewest))
    with (
        patch.object(choice.Evidence, "proposed", proposed),
        patch.object(
            choice, "search", once(choice.search, lambda evidence, limits: (id(evidence), limits))
        ),
        patch.object(choice, "hear", once(choice.hear, lambda _, found: id(found))),
    ):
        yield


def chosen(scene, **answers):
    """The analysis of a scene, where the judge gives those answers."""
    with answering(choice, **answers):
        return analysed(scene, ref_channel=1)


def only(features, names):
    return {name: features[name] for name in names.split()}
