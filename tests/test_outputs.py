"""The flags that shape the files: --names, --clips, --reduce-db and --output-rate."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
import soxr
from meetings import meeting
from results import contents, report, sources
from rooms import around, ring
from scenes import RATE, snr

from srilrma_cli import InputError, SettingsError, separate
from srilrma_cli.dsp.turns import Turn
from srilrma_cli.files.rttm import write_turns
from srilrma_cli.files.stored import stored_turns

SCRIPT = [(1, 150, 0.3, 3), (2, 20, 4.2, 7), (1, 150, 8.3, 11), (2, 20, 12.2, 15)]
QUICK = "--iterations", 40


@pytest.fixture(scope="module")
def talk():
    return meeting(SCRIPT, 16, ring(3, 0.05))


@pytest.fixture(scope="module")
def lapels():
    return meeting(SCRIPT, 16, around([20, 150], 0.85))


@pytest.fixture
def run(cli, talk):
    sf.write("mix.wav", talk[0], RATE, "FLOAT")
    for n, image in enumerate(talk[1], start=1):
        sf.write(f"true_{n}.wav", image, RATE, "FLOAT")
    return lambda *flags, **more: cli("separate", "mix.wav", "-o", "out", *QUICK, *flags, **more)


def table(path="out/mix/clips/clips.csv"):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def test_names_name_the_files_and_the_turns_and_change_no_sound(cli, run):
    run()
    plain = sources()
    assert "--overwrite" in run("--names", "Ann,Bob", code=1).stderr
    run("--names", " Mary  Jo, ../=Zoe\u0308 ", "--overwrite", "--plot")
    files = ["source_1_Mary Jo.wav", "source_2_.._=Zoë.wav"]
    assert [path.name for path in sorted(Path("out/mix").glob("source*"))] == files
    assert [(s["file"], s["name"]) for s in report()["sources"]] == [
        *zip(files, ["Mary Jo", "../=Zoë"], strict=True)
    ]
    np.testing.assert_array_equal(sources(), plain)
    lines = Path("out/mix/turns.rttm").read_text("utf-8").splitlines()
    assert [line.split()[7] for line in lines] == 2 * ["Mary_Jo", "../=Zoë"]
    assert "skipped" in run("--names", "Mary Jo,../=Zoë").stderr
    cli("plot", "out/mix", "-o", "plot.svg")
    assert "Mary Jo" in Path("plot.svg").read_text("utf-8")
    truth = "--references", "true_1.wav", "true_2.wav", "--turns", "out/mix/turns.rttm"
    scores = cli("evaluate", "out/mix", *truth).stdout
    assert files[0] in scores and "error 0.00%" in scores


def test_apply_keeps_the_names_and_the_inputs_rate(cli, run):
    flags = "--method", "auxiva", "--sources", 2, "--save-filters", "--output-rate", 8000
    run(*flags, "--names", "Ann")
    cli("apply", "out/mix", "mix.wav", "-o", "again")
    files = [source["file"] for source in report("again/mix")["sources"]]
    assert files == ["source_1_Ann.wav", "source_2.wav"]
    assert (
        sf.info(f"again/mix/{files[0]}").samplerate == report("again/mix")["output"]["rate"] == RATE
    )


def test_names_that_the_given_turns_have_go_to_those_talkers(talk):
    turns = [("Zed" if line[0] == 1 else "Mary_Jo", *line[2:]) for line in SCRIPT]
    result = separate(talk[0], RATE, turns=turns, names="Zed,Mary Jo", iterations=20)
    assert (result.names, result.turns[0].talker) == (["Mary Jo", "Zed"], "Zed")
    with pytest.raises(InputError, match="'Zed' to another talker"):
        separate(talk[0], RATE, turns=turns, names="Zed,Ann")


def separate_by_turns(run, first, second, *flags):
    """`first` speaks first, and sorts first."""
    lines = [
        f"SPEAKER mix 1 {start} {end - start} <NA> <NA> {(first, second)[who - 1]} <NA> <NA>\n"
        for who, _, start, end in SCRIPT
    ]
    Path("t.rttm").write_text("".join(lines), "utf-8")
    run("--turns", "t.rttm", "--iterations", 2, "--clips", *flags)


def starts_by_source():
    turns = stored_turns(Path("out/mix"), report())
    return [[start for start, _ in own] for own in turns]


@pytest.mark.parametrize(
    ("labels", "flags", "names"),
    [
        (("Ann", "Bob"), (), ["Ann", "Bob"]),
        (("Ann", "Bob"), ("--names", "Host"), ["Host", "Bob"]),
        (("source_2", "zoe"), (), ["source_1", "zoe"]),
        (('a"b', "a_b"), (), ['a"b', "source_2"]),
        (("../" + 200 * "é", "..:" + 200 * "é"), (), ["../" + 200 * "é", "..:" + 200 * "é"]),
    ],
)
def test_labels_name_the_clips_and_the_turns(run, labels, flags, names):
    separate_by_turns(run, *labels, *flags)
    assert [row["talker"] for row in table()] == 2 * names
    lines = Path("out/mix/turns.rttm").read_text("utf-8").splitlines()
    assert [line.split()[7] for line in lines] == 2 * [name.replace('"', "_") for name in names]
    assert starts_by_source() == [[0.3, 8.3], [4.2, 12.2]]
    assert [source["speaking_s"] for source in report()["sources"]] == [5.4, 5.6]
    assert report()["sources"][1]["file"] == "source_2.wav"
    clip = sf.read(f"out/mix/clips/{table()[1]['file']}")[0]
    np.testing.assert_array_equal(clip, sources()[1, round(4.2 * RATE) : 7 * RATE])


@pytest.mark.parametrize("labels", [("Ann", "Bob"), ("source_2", "source_3")])
def test_turns_by_number_beside_labels_as_release_0_3_wrote_them(run, labels):
    separate_by_turns(run, *labels)
    old = [Turn(f"source_{who}", start, end) for who, _, start, end in SCRIPT]
    write_turns(Path("out/mix"), "mix", old)
    assert starts_by_source() == [[0.3, 8.3], [4.2, 12.2]]


def test_a_name_may_have_a_joiner_between_its_letters(run):
    run("--names", "a\u200cb,c")
    assert [report()["sources"][0][key] for key in ("name", "file")] == [
        "a\u200cb",
        "source_1_ab.wav",
    ]


@pytest.mark.parametrize("names", [["Ann"], ["Ann", "Bob", "Cy"]])
def test_a_number_of_names_that_is_not_the_count_gets_a_warning(talk, names):
    result = separate(talk[0], RATE, names=names, iterations=40)
    assert result.names == [*names, "source_2"][:2] == [turn.talker for turn in result.turns[:2]]
    assert min(result.speaking_s) > 4
    assert [f"names= has {len(names)} name(s) for 2" in text for text in result.warnings] == [True]


@pytest.mark.parametrize(
    "names", ["", "Ann,,Bob", "A b,A_b", "source_2", "x" * 51, "a\x1bb", [1, 2], 5, "a,b,c"]
)
def test_names_that_cannot_work_are_refused(talk, names):
    with pytest.raises(SettingsError, match="names="):
        separate(talk[0], RATE, names=names, sources=2)


@pytest.mark.parametrize("encoding", [(), ("--format", "flac", "--output-rate", 11025)])
def test_clips_are_the_turns_of_the_files(run, encoding):
    run("--clips", "--names", "=Ann,Bob", *encoding)
    rows, whole = table(), sources()
    assert [row["talker"] for row in rows] == 2 * ["'=Ann", "Bob"]
    for row, line, source in zip(rows, SCRIPT, [0, 1, 0, 1], strict=True):
        clip, rate = sf.read(Path("out/mix/clips", row["file"]))
        span = float(row["start_s"]), float(row["end_s"])
        assert span == pytest.approx(line[2:], abs=0.4)
        np.testing.assert_array_equal(clip, whole[source, slice(*(round(t * rate) for t in span))])


def test_clips_resume_and_are_replaced_but_a_users_files_are_not(cli, run):
    run("--clips")
    assert "skipped" in run("--clips").stderr
    Path("out/mix/clips/notes.txt").write_text("mine")
    run("--clips", "--names", "Ann,Bob", "--overwrite")
    expected = {"clips.csv", "notes.txt", *(row["file"] for row in table())}
    assert {path.name for path in Path("out/mix/clips").iterdir()} == expected
    assert cli("inspect", ".", "--json", code=0).stdout.count("\n") == 3  # not the clips

    edited = Path("out/mix/clips", table()[0]["file"])
    edited.write_bytes(b"edited")
    before = contents("out")
    assert f"{edited} has changed" in run("--overwrite", code=1).stderr
    assert contents("out") == before
    edited.unlink()
    Path("out/mix/clips/notes.txt").unlink()
    run("--overwrite")
    assert not Path("out/mix/clips").exists()


def test_clips_never_go_through_a_link_or_over_a_file(run):
    run()
    Path("elsewhere").mkdir()
    Path("out/mix/clips").symlink_to(Path("elsewhere").resolve())
    assert "clips is in the way" in run("--clips", "--overwrite", code=1).stderr
    assert "--clips needs turns" in run("--clips", "--method", "ilrma", code=2).stderr
    assert not any(Path("elsewhere").iterdir())


@pytest.mark.parametrize("images", [False, True])
@pytest.mark.parametrize("scene", ["talk", "lapels"])
def test_reduce_db_leaves_that_much_of_the_others_and_all_still_adds_up(scene, images, request):
    mix = request.getfixturevalue(scene)[0]
    full, gentle = (
        separate(mix, RATE, iterations=40, images=images, reduce_db=db) for db in (None, 12)
    )
    heard = mix if images else mix.T[np.array(full.reference_channels) - 1]
    expected = full.sources + 10 ** (-12 / 20) * (heard - full.sources)
    np.testing.assert_allclose(gentle.sources, expected, atol=1e-6)
    if scene == "lapels" and not images:
        np.testing.assert_allclose(gentle.sources.T + gentle.residual, mix, atol=1e-6)
    else:
        whole = mix if images else mix[:, 0]
        np.testing.assert_allclose(gentle.sources.sum(axis=0) + gentle.residual, whole, atol=1e-6)
    own = (
        gentle.sources[[0, 1], :, np.array(full.reference_channels) - 1]
        if images
        else gentle.sources
    )
    np.testing.assert_allclose(gentle.levels_db, 10 * np.log10(np.mean(own**2, axis=1)), atol=0.01)
    assert (gentle.turns, *gentle.confidence) == (full.turns, *full.confidence)


def test_reduce_db_of_zero_changes_nothing_and_a_named_method_gets_a_residual(pair):
    result = separate(pair[0], RATE, method="auxiva", iterations=5, reduce_db=0)
    np.testing.assert_allclose(result.sources, pair[0].T[[0, 0]], atol=1e-6)
    assert result.residual_db == pytest.approx(result.levels_db[0], abs=0.01)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_the_output_rate_keeps_the_timing_across_blocks(talk, rate):
    mix, options = talk[0][:-7], {"iterations": 20, "block_s": 6}
    plain, other = (separate(mix, RATE, output_rate=r, **options) for r in (None, rate))
    assert (other.rate, other.sources.shape[1]) == (rate, round(len(mix) * rate / RATE))
    for first, second in zip(*([*r.sources, r.residual] for r in (plain, other)), strict=True):
        np.testing.assert_allclose(
            soxr.resample(first, RATE, rate)[: len(second)], second, atol=1e-5
        )


def test_a_config_has_all_four_and_the_result_can_be_scored_drawn_and_heard(cli, run, talk):
    lines = 'names = ["Lee, Ann", "Bob"]', "clips = true", "reduce-db = 30", "output-rate = 8000"
    Path("all.toml").write_text("\n".join([*lines, 'subtype = "pcm_16"']))
    run("--config", "all.toml")
    about = sf.info("out/mix/source_1_Lee, Ann.wav")
    assert (about.samplerate, about.subtype, about.frames) == (8000, "PCM_16", 16 * 8000)
    assert table()[0]["talker"] == "Lee, Ann"
    result = separate(talk[0], RATE, config="all.toml", iterations=40)
    assert snr(result.sources, sources()).min() > 50
    scores = cli("evaluate", "out/mix", "--references", "true_?.wav", "--csv").stdout
    assert 15 < float([*csv.DictReader(scores.splitlines())][-1]["sdr"]) < 32
    shutil.move("out/mix", "moved")
    cli("plot", "moved")
    cli("listen", "moved")
