"""How often `auto` chooses the right number of sources when --sources is not given."""

from common import CORE, find_scenes, over_scenes, print_header, print_row, scene_parser

from srilrma_cli import separate


def count(scene, seed):
    return len(separate(*scene.read(), seed=seed, threads=1).sources)


if __name__ == "__main__":
    arguments = scene_parser(__doc__, suites=[*CORE, "array"], seeds=2).parse_args()
    scenes = find_scenes(arguments.scenes, arguments.suites)
    print_header("Scene", "Sources", "Chosen, by seed")
    for scene, counts in zip(scenes, over_scenes(count, scenes, arguments.seeds), strict=True):
        print_row(scene, scene.facts["sources"], counts)
