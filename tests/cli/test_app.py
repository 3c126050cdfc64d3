import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.cli.test_parse import run_mhp


@pytest.mark.parametrize(
    ("module", "slow_modules"),
    [
        ("mhp.cli.app", {"numpy", "PIL", "torch"}),
        ("mhp.output.directory", {"av", "matplotlib", "scipy.ndimage", "skimage", "torch"}),
    ],
)
def test_startup_avoids_slow_imports(module, slow_modules):
    command = [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"]
    imported = set(subprocess.check_output(command, text=True).split())
    assert module in imported and not imported & slow_modules


def test_version(capsys):
    assert run_mhp("--version") == 0
    assert capsys.readouterr().out == f"mhp {version('mhp')}\n"
