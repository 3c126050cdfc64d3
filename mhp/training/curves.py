"""Curves that grow during training: DVCLive's files, and TensorBoard's if it is installed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from mhp.training.distributed import get_rank


@contextmanager
def open_curves(directory: Path) -> Iterator[Callable[[dict[str, float]], None]]:
    """Yield a function that appends a row of values, one of which is `step`."""
    if get_rank() > 0:
        yield lambda _: None
        return
    from dvclive import Live  # slow to import

    with ExitStack() as stack:
        live = stack.enter_context(Live(str(directory), dvcyaml=None, save_dvc_exp=False))
        writer = None
        if find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            writer = stack.enter_context(SummaryWriter(str(directory), flush_secs=10))

        def log_row(row: dict[str, float]) -> None:
            live.step = int(row["step"])
            for name in [name for name in row if name != "step"]:
                live.log_metric(name, row[name])
                if writer:
                    writer.add_scalar(name, row[name], live.step)
            live.sync()

        yield log_row
