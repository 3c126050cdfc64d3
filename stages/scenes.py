"""Generate the default data set."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.data.config import DataConfig, ScenesConfig
from mhp.data.scenes import write_scenes
from stages import paths


def main() -> None:
    paths.SCENES.mkdir(parents=True, exist_ok=True)
    if read_param("data", DataConfig).root == paths.SCENES:
        write_scenes(paths.SCENES, read_param("scenes", ScenesConfig))


if __name__ == "__main__":
    with exit_on_input_error():
        main()
