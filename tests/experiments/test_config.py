import pytest

from mhp.core.errors import InputError
from mhp.experiments.config import Params
from tests.conftest import ROOT


def load_edited_params(tmp_path, old, new):
    path = tmp_path / "params.yaml"
    path.write_text((ROOT / "params.yaml").read_text().replace(old, new, 1))
    return Params.load(path)


def test_params_accept_exponent_as_dvc_writes_it(tmp_path):
    assert load_edited_params(tmp_path, "\nlambda: ", "\nlambda: 1e-05 # ").gan_weight == 0.00001


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\nlambda:", "\nlamda:", "lamda: unknown parameter"),
        ("\nlambda: ", "\nlambda: -1 # ", "lambda: .*greater than or equal to 0"),
        ("\nlambda: ", "\nlambda: 1\nlambda: ", "lambda is set twice"),
        ("final_run: gan", "final_run: ../gan", "final_run: .*pattern"),
        ("  theta:", "  # theta:", "model.theta: missing"),
        ("  theta:", "\ttheta:", r"params\.yaml: .*line \d+"),
    ],
)
def test_invalid_parameter_is_named_in_one_line(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message) as error:
        load_edited_params(tmp_path, old, new)
    assert "\n" not in str(error.value)
