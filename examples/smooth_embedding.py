"""A researcher's own row: fine-tuning with a loss that keeps F smooth inside each person.

usage: dvc exp run -S final_run=smooth

`docs/own-idea.md` explains it.
"""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.models.network import NetworkOutputs
from mhp.serialization.metadata import NetworkSpec
from mhp.training.augmentation import Batch
from mhp.training.config import LossConfig
from mhp.training.criteria import Criterion, Losses
from stages import paths
from stages.finetune import finetune_network

RUN = "smooth"


class SmoothCriterion(Criterion):
    def __init__(self, spec: NetworkSpec, config: LossConfig) -> None:
        super().__init__(spec, config)
        self.weights["smooth"] = read_param("idea", dict[str, float])["smooth"]

    def forward(self, outputs: NetworkOutputs, batch: Batch) -> Losses:
        is_inside = (batch.persons.diff() == 0) & (batch.persons[..., 1:] > 0)  # (B, H, W - 1)
        distances = outputs.embedding.diff().square().sum(dim=1)  # between horizontal neighbors
        smooth = (distances * is_inside).mean(dim=(1, 2))  # (B,), like every loss term
        return super().forward(outputs, batch) | {"smooth": smooth}


def main() -> None:
    paths.training(RUN).mkdir(parents=True, exist_ok=True)
    if read_param("final_run", str) == RUN:  # the default pipeline does not train this row
        finetune_network("examples.smooth_embedding", RUN, SmoothCriterion)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
