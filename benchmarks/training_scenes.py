"""Draws the scenes that the judge is fitted on, and a corpus of what they never use.

CORPUS holds the two scene generators, draw.py and rooms.py, and their sounds and responses. Whole
rooms, voices and pieces of music are held out: OUT/held_out is a corpus of those alone, for the
generators' --corpus. The scenes go to OUT/scenes.
    python benchmarks/training_scenes.py CORPUS OUT
"""

import argparse
import sys
from importlib.util import module_from_spec, spec_from_file_location
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile as sf
from scipy.signal import lfilter, oaconvolve, resample_poly

RATE = 16000


def tests_module(name):
    """Under another name, since the generators have a rooms.py too."""
    spec = spec_from_file_location(f"tests_{name}", TESTS / f"{name}.py")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


TESTS = Path(__file__).parent.parent / "tests"
HELD_OUT = {
    "rooms": ("reverb_small", "music_room_b", "maaru_lab", "surrey_d", "sarc"),
    "rirs": ("rwcp_OFC", "polimi"),
    "music": ("bach3", "sectoidwar", "tky3"),
}
EVERY_NTH_VOICE = 4
SIMULATED_ROOMS = 16
# Seeds that end in 5 draw people who move, of whom the first two ranges have too few.
DRAWN_SEEDS = [*range(70000, 70231), *range(70300, 70530), *range(71005, 72205, 10)]
WIDER_SEEDS = [*range(140001, 140462, 2), *range(140601, 141060, 2)]
SYNTHETIC_SEEDS, CHORALE_SEEDS = range(150000, 150160), range(150200, 150280)
THRONG_SEEDS, DRONE_SEEDS = range(200000, 200030), range(210000, 210300, 15)
CLEAN_SEEDS, WALKING_SEEDS = range(180000, 180130), range(190000, 190040)
ROUGH_SEEDS, PLAIN_SEEDS = range(160000, 160420), range(170000, 170150)
# The first generator's kinds are drawn as they are. These kinds are the second's, and more of the
# short and noisy clips that people try first.
KINDS = "meeting talk at_once clip talk background at_once solo clip band talk at_once lapels"


def split_corpus(corpus, out):
    for folder in "rooms", "rirs", "music", "voices", "talkers", "crowd":
        for number, path in enumerate(sorted((corpus / folder).iterdir())):
            held = number % EVERY_NTH_VOICE == 0
            if folder in HELD_OUT:
                held = path.name.startswith(HELD_OUT[folder])
            link = out / ("held_out" if held else "fitted") / folder / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path.resolve())


def simulated_room(rng):
    """Responses (place, sample, mic) with what measured rooms have and the generators lack: places
    one behind another, microphones in clusters, very small arrays and long echo."""
    size, t60 = np.r_[rng.uniform(4.5, 10), rng.uniform(4, 8), 2.8], rng.uniform(0.2, 0.8)
    centre = size * [*rng.uniform(0.35, 0.65, 2), 0.35]

    def toward(azimuths):
        return np.c_[np.cos(azimuths), np.sin(azimuths), 0 * azimuths]

    clusters, radius = rng.choice([1, 1, 2, 3]), rng.choice([0.01, 0.03, 0.05, 0.1])
    middles = centre + (clusters > 1) * rng.uniform(0.6, 1.4) * toward(rng.uniform(0, 7, clusters))
    mics = middles[np.arange(6) * clusters // 6] + radius * toward(rng.permutation(6) * np.pi / 3)
    rays = np.repeat(toward(np.arange(4) * np.pi / 2 + rng.uniform(-0.6, 0.6, 4)), 2, axis=0)
    reach = np.c_[rng.uniform(0.5, 1.1, 4), rng.uniform(1.5, 3, 4)].reshape(-1, 1)
    absorption, order = pra.inverse_sabine(t60, size)
    room = pra.ShoeBox(
        size, RATE, materials=pra.Material(absorption), max_order=min(order, 36), use_rand_ism=True
    )
    for place in np.clip(centre + reach * rays + [0, 0, 0.3], 0.3, size - 0.3):
        room.add_source(place)
    room.add_microphone_array(np.clip(mics, 0.1, size - 0.1).T)
    room.compute_rir()
    return np.transpose(
        [[np.pad(h, (0, RATE))[: int(t60 * RATE)] for h in m] for m in room.rir], (1, 2, 0)
    )


def add_rooms(fitted):
    for room in sorted((fitted / "rirs").iterdir()):
        responses = [sf.read(path)[0] for path in sorted(room.glob("*.wav"))]
        length = min(map(len, responses))
        np.save(fitted / "rooms" / room.name, np.float32([each[:length] for each in responses]))
    pra.random.seed(0)
    np.random.seed(0)
    for number in range(SIMULATED_ROOMS):
        room = simulated_room(np.random.default_rng(number))
        np.save(fitted / "rooms" / f"simulated_{number}", np.float32(room))


def wider_scene(seed, corpus, out):
    import draw
    import rooms

    rng, kind = np.random.default_rng([seed, 2]), KINDS.split()[seed // 2 % len(KINDS.split())]
    if kind == "meeting":  # An excerpt is judged, so a longer meeting would teach no more.
        dry, content = (
            rooms.meeting(rng, corpus, rng.integers(3, 7), rng.integers(90, 160)),
            "turns",
        )
    elif kind == "clip":
        dry = draw.together(rooms.voices(rng, corpus, rng.integers(1, 4)), rng.uniform(3, 10))
        content = "voices"
    else:
        dry, content = rooms.cast(kind, rng, corpus)
    if not dry.any(axis=1).all():
        return
    facts, steps = {"seed": seed, "content": content}, dry.shape[1] // draw.STEP + 2
    if content != "music" and rng.random() < (0.6 if kind == "clip" else 0.35):
        facts["hiss_db"] = round(rng.uniform(5 if kind == "clip" else 12, 30))
    room = None
    if kind == "lapels":
        room = rooms.lapels(steps, rng, facts)
    elif kind != "meeting" or rng.random() < 0.7:
        room = rooms.measured(len(dry), steps, rng, corpus, facts)
    room = room or draw.simulated(kind, content, len(dry), steps, rng, facts)
    draw.write(out / kind / str(seed), *draw.record(kind, dry, *room, rng, corpus, facts), facts)


def rough_scene(seed, corpus, out):
    """A short take as real ones are: heads sway, and the noise may be loud, restless or from one
    side. Music is of parts from any pieces, at another pitch, so that there is more of it."""
    import draw
    import rooms

    rng, music = np.random.default_rng([seed, 4]), seed % 3 == 0
    count = rng.choice([1, 2, 2, 3] if music else [1, 1, 2, 2, 3])
    sounds = rooms.voices(rng, corpus, count)
    if music:
        sounds = draw.stems(rng, corpus, count)
        sounds[-1] = draw.stems(rng, corpus, 1)[0] if rng.random() < 0.3 else sounds[-1]
        speed, start = rng.integers(16, 25), rng.integers(5 * RATE)
        sounds = [resample_poly(sound[start:], speed, 20) for sound in sounds]
    dry = draw.together(sounds, rng.uniform(8, 18) if music else rng.uniform(3, 14))
    if dry.std(axis=1).min() < 1e-4:
        return
    kind = "solo" if len(dry) == 1 else "band" if music else "clip"
    facts, steps = (
        {"seed": seed, "content": "music" if music else "voices"},
        dry.shape[1] // draw.STEP + 2,
    )
    room = (
        rooms.measured(len(dry), steps, rng, corpus, facts)
        if rng.random() < (0.7 if music else 0.4)
        else None
    )
    room = room or draw.simulated(kind, "music" if music else "turns", len(dry), steps, rng, facts)
    mix, images, activity = draw.record(kind, dry, *room, rng, corpus, facts)
    if not music:
        for noise in _noises(room[1], mix.shape, corpus, rng):
            mix += (rng.random() < 0.3) * images.sum(axis=0).std() * noise
    draw.write(out / kind / str(seed), mix, images, activity, facts)


def _noises(responses, shape, corpus, rng):
    """Each at its level beside the sources."""
    import draw

    def at(decibels, sound):
        return 10 ** (-rng.uniform(*decibels) / 20) * sound / sound.std()

    def swelling(channels, smoothing):
        knots = rng.lognormal(0, 0.6, (channels, 12))
        swell = [np.interp(np.linspace(0, 11, shape[0]), range(12), each) for each in knots]
        return (swell * lfilter([1], [1, -smoothing], rng.standard_normal((channels, shape[0])))).T

    def from_one_side(sound):
        return oaconvolve(sound, responses[rng.integers(3)], axes=0)[: shape[0]]

    around = {"noise": rng.choice(["babble", "ventilation"]), "sources": []}
    yield at((0, 12), draw.diffuse(around, responses, shape[0], [corpus], rng))
    yield at((6, 20), from_one_side(swelling(1, rng.uniform(0.5, 0.99))))
    yield at((20, 30), from_one_side(np.resize(draw.voices(rng, corpus, 1)[0], (shape[0], 1))))
    yield at((5, 25), swelling(shape[1], 0.99))  # wind or handling, at each microphone
    yield at((8, 25), rng.standard_normal(shape) * rng.lognormal(0, 0.7, shape[1]))


def synthetic_scene(seed, _, out):
    """Made-up voices, tunes and bursts of noise, in dry rooms or none, as made for a trial."""
    import draw

    rng, plain, made = np.random.default_rng([seed, 3]), *map(tests_module, ("scenes", "rooms"))
    count, in_turns = rng.choice([1, 2, 2, 2, 3, 3, 4]), rng.random() < 0.4
    seconds, seeds = (
        rng.uniform(12, 35) if in_turns else rng.uniform(3, 12),
        seed * 4 + np.arange(count),
    )
    play = rng.choice(
        [made.voice, made.voice, made.voice if in_turns else made.instrument, plain.talker]
    )
    dry = np.stack([play(n, seconds) for n in seeds]) * 10 ** rng.uniform(-0.15, 0.15, (count, 1))
    if seed in CHORALE_SEEDS:
        count, in_turns = min(count, 3), False
        dry, seeds = (
            made.chorale(seed, rng.uniform(8, 14))[rng.permutation(3)[:count]],
            seeds[:count],
        )
    if in_turns:
        edges = np.cumsum(rng.uniform(1, 6, 40)) * RATE
        floor = np.r_[rng.permutation(count), rng.integers(count, size=41)]
        holder = floor[np.searchsorted(edges, np.arange(dry.shape[1]))]
        speaks = [
            np.convolve(holder[::160] == n, np.ones(rng.integers(1, 60)), "same")
            for n in range(count)
        ]
        dry *= np.repeat(np.array(speaks) > 0, 160, axis=1)[:, : dry.shape[1]]
    if not dry.any(axis=1).all():
        return
    mics, gap = rng.choice([2, 2, 3, 4, 6]), rng.choice([0.04, 0.06, 0.1, 0.2])
    azimuths = np.radians(draw.spread(rng, count, (10, 170), 35))
    if rng.random() < 0.35:
        delays = np.outer(np.cos(azimuths), np.arange(mics)) * gap / made.SPEED * RATE
        echo = rng.choice([0.03, 0.1, 0.3])
        images = np.stack(
            [plain.heard(*each, echo) for each in zip(dry, delays, seeds, strict=True)]
        )
    else:
        rig = made.line(mics, gap) if mics == 2 or rng.random() < 0.5 else made.ring(mics, gap)
        if mics == 2 and rng.random() < 0.2:
            rig = made.around([20, 150], rng.uniform(0.4, 0.8))
        seats = made.around(np.degrees(azimuths), rng.uniform(0.9, 1.5, count))
        images = made.record(dry, seats, rig, rng.uniform(0.15, 0.45), seed=seed)[1]
    mix = images.sum(axis=0) + 10 ** rng.uniform(-6, -2.3) * rng.standard_normal(images.shape[1:])
    facts = {"seed": seed, "sources": int(count), "heard_at": [1] * count, "rig": "synthetic"}
    facts |= {"content": "turns" if in_turns else "made", "clatter": False, "background": False}
    activity = [draw.voiced(each, 40) for each in dry]
    draw.write(out / ("talk" if in_turns else "at_once") / str(seed), mix, images, activity, facts)


def plain_scene(seed, _, out):
    """The extremes of made-up scenes: no room at all, or a crowd round a table."""
    import draw

    rng, plain, made = np.random.default_rng([seed, 5]), *map(tests_module, ("scenes", "rooms"))
    count, seconds, mics = (
        rng.choice([1, 2, 2, 3, 3, 4]),
        rng.uniform(4, 9),
        rng.choice([2, 2, 3, 4]),
    )
    seeds, content, kind = seed * 16 + np.arange(10), "made", "plain"
    if seed % 5 == 0:
        count, content, kind = rng.integers(5, 11), "turns", "crowd"
        order, length = (
            np.r_[rng.permutation(count), rng.integers(count, size=count)],
            rng.integers(2, 4),
        )
        dry = np.stack([np.tile(made.voice(n, 2 * length), count) for n in seeds[:count]])
        dry *= np.repeat(order == np.c_[:count], length * RATE, axis=1) * (
            np.arange(dry.shape[1]) % (length * RATE) > RATE / 3
        )
        seats = made.around(draw.spread(rng, count, (0, 335)), rng.uniform(0.9, 1.4, count))
        images = made.record(dry, seats, made.ring(4, rng.uniform(0.03, 0.08)), 0.3, seed=seed)[1]
    elif seed % 5 == 1:  # Coincident microphones differ only in their gains.
        angles = np.radians(draw.spread(rng, count, (0, 180), 30))
        gains = np.c_[np.ones(count), np.cos(angles), np.sin(angles), rng.uniform(-0.3, 0.3, count)]
        images = np.stack(
            [np.outer(made.voice(n, seconds), g[:mics]) for n, g in zip(seeds, gains, strict=False)]
        )
        dry = images[..., 0]
    else:
        play = rng.choice([plain.talker, plain.talker, made.voice, made.instrument], count)
        dry = np.stack([sound(n, seconds) for sound, n in zip(play, seeds, strict=False)])
        delays = np.outer(draw.spread(rng, count, (-3, 3), 1), np.arange(mics))
        echo = rng.choice([0.03, 0.1, 0.1, 0.2])
        images = np.stack(
            [plain.heard(*each, echo) for each in zip(dry, delays, seeds, strict=False)]
        )
    mix = images.sum(axis=0) + 10 ** rng.uniform(-5, -2.4) * rng.standard_normal(images.shape[1:])
    facts = {"seed": seed, "sources": int(count), "heard_at": [1] * count, "rig": "synthetic"}
    facts |= {"content": content, "clatter": False, "background": False}
    draw.write(out / kind / str(seed), mix, images, [draw.voiced(each, 40) for each in dry], facts)


def clean_scene(seed, corpus, out):
    """One or two voices in a quiet studio, where even the late echo stands clear of the noise."""
    import draw
    import rooms

    rng, made = np.random.default_rng([seed, 6]), tests_module("rooms")
    count, seconds = rng.choice([1, 1, 1, 2]), rng.uniform(4, 14)
    voices = [made.voice(2 * seed + n, seconds) for n in range(count)]
    dry = draw.together(voices if seed % 3 == 0 else rooms.voices(rng, corpus, count), seconds)
    dry = np.pad(dry, ((0, 0), rng.integers(RATE, size=2)))
    facts = {"seed": seed, "sources": int(count), "heard_at": [1] * count, "content": "voices"}
    facts |= {"clatter": False, "background": False}
    rig = rng.choice(["close", "solo", "solo"])
    heard = draw.simulated(rig, "voices", 2, 1, rng, facts)[0]
    images = np.stack(
        [
            oaconvolve(d[:, None], h[0][0], axes=0)[: len(d)]
            for d, h in zip(dry, heard, strict=False)
        ]
    )
    images = images[..., :: rng.choice([1, -1])] * 0.05 / images.std()
    mix = images.sum(axis=0) + 10 ** rng.uniform(-4.5, -2.5) * rng.standard_normal(images.shape[1:])
    draw.write(
        out / "clean" / str(seed), mix, images, [draw.voiced(each, 40) for each in dry], facts
    )


def walking_scene(seed, _, out):
    """A made-up voice crosses a quiet room, with a stop at each end, and another answers."""
    import draw

    rng, made = np.random.default_rng([seed, 7]), tests_module("rooms")
    seconds, rig = int(rng.integers(14, 26)), made.ring(4, 0.04) if seed % 3 else made.line(2, 0.1)
    dry = np.stack([made.voice(2 * seed + n, seconds) for n in range(2)])
    answering = np.repeat(np.resize(rng.permutation([0, 0, 1, 1, 0.5]), seconds // 4 + 1), 4 * RATE)
    dry *= np.stack([answering < 1, answering > 0])[:, : dry.shape[1]]
    start, steps = rng.uniform(10, 60), dry.shape[1] // draw.STEP + 2
    path = start + np.arange(0, rng.uniform(40, 80), 5)
    stops = np.resize(np.repeat([0, len(path) - 1], 2), rng.integers(4, 9))
    poses = np.interp(np.linspace(0, len(stops) - 1, steps), range(len(stops)), stops).round()
    heard = [made.responses(made.around([a], 1.1)[0], rig, 0.3, seed=seed) for a in (*path, 170)]
    images = np.stack(
        [draw.image(dry[0], heard[:-1], poses), draw.image(dry[1], heard[-1:], 0 * poses)]
    )
    mix = images.sum(axis=0) + 10 ** rng.uniform(-4, -2.7) * rng.standard_normal(images.shape[1:])
    facts = {"seed": seed, "sources": 2, "heard_at": [1, 1], "content": "turns"}
    facts |= {"clatter": False, "background": False}
    if dry.any(axis=1).all():
        draw.write(
            out / "walking" / str(seed), mix, images, [draw.voiced(d, 40) for d in dry], facts
        )


def throng_scene(seed, corpus, out):
    """More voices at once than two microphones can part, so that the judge also sees failures."""
    import draw
    import rooms

    rng, made = np.random.default_rng([seed, 8]), tests_module("rooms")
    count, facts = rng.choice([3, 4, 4, 5]), {"seed": seed, "content": "voices", "rig": "pair"}
    voices = [made.voice(8 * seed + n, 9) for n in range(count)]
    dry = draw.together(voices if seed % 2 else rooms.voices(rng, corpus, count), rng.uniform(5, 9))
    seats, t60 = made.around(draw.spread(rng, count, (20, 160)), 1.1), rng.uniform(0.2, 0.5)
    pair = made.line(2, rng.uniform(0.06, 0.2))
    heard = [made.responses(seat, pair, t60, seed=seed) for seat in seats]
    sources = [([each], np.zeros(dry.shape[1] // draw.STEP + 2)) for each in heard]
    draw.write(
        out / "throng" / str(seed),
        *draw.record("at_once", dry, sources, heard[:3], rng, corpus, facts),
        facts,
    )


def drone_scene(seed, _, out):
    """Sounds that go on together and swell in turn, so that they may seem to take turns."""
    import draw

    rng, plain = np.random.default_rng([seed, 9]), tests_module("scenes")
    count, length, step = (
        rng.choice([2, 2, 3]),
        int(rng.uniform(22, 40) * RATE),
        rng.integers(2000, 9000),
    )
    swells = rng.uniform(0.1, 0.5) + rng.random((count + 1, length // step + 2)) ** 2
    swells = np.array([np.interp(np.arange(length) / step, range(len(s)), s) for s in swells])
    colours = rng.uniform(-0.3, 0.6, count)
    dry = np.array(
        [lfilter([0.05], [1, -colour], rng.standard_normal(length)) for colour in colours]
    )
    dry *= swells[1:] * (swells[0] - swells[0].min()) ** rng.integers(2)
    delays, echo = (
        np.outer(draw.spread(rng, count, (-3, 3), 1), np.arange(count)),
        rng.choice([0, 0.03, 0.1]),
    )
    images = np.stack(
        [
            plain.heard(d, at, seed + n, echo)
            for n, (d, at) in enumerate(zip(dry, delays, strict=True))
        ]
    )
    mix = images.sum(axis=0) + 10 ** rng.uniform(-6, -3.5) * rng.standard_normal(images.shape[1:])
    facts = {"seed": seed, "sources": int(count), "heard_at": [1] * count, "content": "made"}
    facts |= {"clatter": False, "background": False}
    draw.write(
        out / "drone" / str(seed), mix, images, [draw.voiced(each, 40) for each in dry], facts
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    sys.path += [str(given.corpus), str(TESTS)]
    import draw

    pra.constants.set("num_threads", 1)
    fitted, scenes = given.out / "fitted", given.out / "scenes"
    if not fitted.exists():
        split_corpus(given.corpus, given.out)
        add_rooms(fitted)
    jobs = [(draw.draw, seed) for seed in DRAWN_SEEDS] + [
        (wider_scene, seed) for seed in WIDER_SEEDS
    ]
    jobs += [(synthetic_scene, seed) for seed in (*SYNTHETIC_SEEDS, *CHORALE_SEEDS)]
    jobs += [(rough_scene, seed) for seed in ROUGH_SEEDS] + [
        (plain_scene, seed) for seed in PLAIN_SEEDS
    ]
    jobs += [(clean_scene, seed) for seed in CLEAN_SEEDS]
    jobs += [(walking_scene, seed) for seed in WALKING_SEEDS]
    jobs += [(throng_scene, seed) for seed in THRONG_SEEDS]
    jobs += [(drone_scene, seed) for seed in DRONE_SEEDS]
    with Pool() as pool:
        new = [(make, seed) for make, seed in jobs if not any(scenes.glob(f"*/{seed}/scene.json"))]
        for job in [pool.apply_async(make, (seed, fitted, scenes)) for make, seed in new]:
            job.get()


if __name__ == "__main__":
    main()
