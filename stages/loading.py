"""Training runs and the exported model, with the inference settings of `params.yaml`."""

from dataclasses import replace
from typing import Any

import torch

from mhp.backends.selection import create_backend
from mhp.core.config import read_param
from mhp.data.layouts import DatasetIndex
from mhp.experiments.calibration import Calibration
from mhp.experiments.config import CrfConfig
from mhp.experiments.label_sets import order_label_sets, read_label_sets
from mhp.experiments.reference_crf import PyDenseCrf
from mhp.experiments.runner import InferenceRunner
from mhp.postprocessing.crf.mean_field import MeanField
from mhp.postprocessing.post_processor import PostProcessor
from mhp.serialization.metadata import (
    CrfSettings,
    CrfWeights,
    GroupingSettings,
    InferenceSettings,
    SuperpixelSettings,
)
from mhp.serialization.model_file import ModelFile
from stages import paths

# With zero CRF weights these have no effect, so an unrefined row does not depend on `crf`.
UNUSED_CRF = CrfSettings(iterations=1, bilateral_position=1, bilateral_color=1, spatial_position=1)


def read_run(run: str, dataset: DatasetIndex, **settings: Any) -> ModelFile:
    """The weights of `run`, unrefined and uncalibrated unless `settings` override that."""
    model, declared = ModelFile.read(paths.weights(run)), read_label_sets(paths.LABEL_SETS)
    inference = InferenceSettings(
        input_size=read_param("input_size", int),
        superpixels=read_param("superpixels", SuperpixelSettings),
        grouping=read_param("grouping", GroupingSettings),
        crf=UNUSED_CRF,
        label_sets=order_label_sets(model.metadata.network, declared, dataset.class_names),
    )
    return replace(model, metadata=model.metadata.replace(inference=inference.replace(**settings)))


def read_final_run(dataset: DatasetIndex, crf_weights: CrfWeights, **settings: Any) -> ModelFile:
    """The run that `final_run` names, calibrated and refined."""
    run, crf = read_param("final_run", str), read_param("crf", CrfConfig).to_settings()
    settings |= Calibration.read_json(paths.scorer(run))
    return read_run(run, dataset, crf=crf, crf_weights=crf_weights, **settings)


def create_runner(model: ModelFile, device: torch.device, engine: str = "mhp") -> InferenceRunner:
    """`engine` is a value of `crf.engine`."""
    post_processor = PostProcessor(model.metadata, MeanField if engine == "mhp" else PyDenseCrf)
    return InferenceRunner(create_backend(model, str(device)), post_processor)
