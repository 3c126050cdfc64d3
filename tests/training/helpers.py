"""Small networks, data sets and trainers."""

import torch

from mhp.core.config import read_param
from mhp.core.image_io import read_image
from mhp.data.ground_truth import read_ground_truth
from mhp.data.manifest import hold_out_tune
from mhp.data.validation import validate_dataset
from mhp.graph.config import SuperpixelConfig
from mhp.graph.targets import GraphStore, Targets
from mhp.models.backbones import describe_backbone
from mhp.models.config import DiscriminatorConfig
from mhp.models.network import MHParserNetwork
from mhp.serialization.metadata import NetworkSpec
from mhp.training.augmentation import Augmentation
from mhp.training.config import AugmentConfig, LossConfig, TrainingConfig
from mhp.training.criteria import Criterion, GraphGanCriterion
from mhp.training.dataset import TrainingDataset
from mhp.training.preparation import TrainingSetBuilder
from mhp.training.trainer import Trainer
from tests.conftest import ROOT

PARAMS_FILE = ROOT / "params.yaml"
CPU = torch.device("cpu")
INPUT_SIZE = 64
AUGMENT = read_param("augment", AugmentConfig, PARAMS_FILE)
FULL_AUGMENT = AUGMENT.replace(color=1, rotation=30, mosaic=0.5, paste=0.5)
LOSS = read_param("loss", LossConfig, PARAMS_FILE).replace(max_nodes=48)
DISCRIMINATOR = read_param("discriminator", DiscriminatorConfig, PARAMS_FILE)
SHORT = read_param("pretrain", TrainingConfig, PARAMS_FILE).replace(epochs=3, batch_size=4, crop=48)
SUPERPIXELS = read_param("superpixels", SuperpixelConfig, PARAMS_FILE).replace(count=150)


def create_builder(root, output_directory):
    """The state after the stages `data`, `superpixels` and `affinity`."""
    dataset, graphs = validate_dataset(root).dataset, GraphStore(output_directory, output_directory)
    hold_out_tune(dataset, 0.2, 0)
    for record in dataset.splits["train"] + dataset.splits["tune"]:
        image, truth = read_image(dataset.root / record.image), read_ground_truth(dataset, record)
        nodes = graphs.create_superpixels(record, image, INPUT_SIZE, SUPERPIXELS)
        graphs.write_targets(record, Targets.from_ground_truth(truth, nodes, INPUT_SIZE))
    return TrainingSetBuilder(dataset, graphs, INPUT_SIZE, SUPERPIXELS)


def create_network(heads, backbone="small", tuned_blocks="all", drop_path=0):
    """`backbone` "vit" is a transformer of four narrow blocks."""
    if backbone == "vit":
        spec = describe_backbone("vit_tiny_patch16_224", tuned_blocks)[0]
        options = spec.options | {"depth": 4, "embed_dim": 24}
        spec = spec.replace(options=options, out_indices=(1, 3))
    else:
        spec = describe_backbone(backbone, tuned_blocks)[0]
    torch.manual_seed(0)
    sizes = {"width": 32, "embedding_size": 8, "theta": 1, "atrous_rates": (1, 2)}
    return MHParserNetwork(
        NetworkSpec(backbone=spec, heads=heads, decoder=True, **sizes), drop_path
    )


def create_components(data, config=SHORT, augment=AUGMENT, gan_weight=None, **model):
    """The arguments that `Trainer` and `train_network` share, except for the device."""
    network = create_network(data.heads, drop_path=config.drop_path, **model)
    criterion = Criterion(network.spec, LOSS)
    if gan_weight is not None:
        criterion = GraphGanCriterion(network.spec, LOSS, DISCRIMINATOR, gan_weight)
    dataset = TrainingDataset(data, augment, INPUT_SIZE, network.spec.backbone)
    return network, criterion, dataset, config


def create_trainer(data, config=SHORT, device=CPU, **options):
    return Trainer(*create_components(data, config, **options), torch.device(device))


def load_batch(data, samples, augment=AUGMENT, node_count=LOSS.max_nodes, device=CPU):
    dataset = TrainingDataset(data, augment, INPUT_SIZE, describe_backbone("small", "all")[0])
    return Augmentation(dataset, node_count, torch.device(device))(dataset[samples])


def flatten_parameters(module):
    return torch.cat([parameter.detach().flatten() for parameter in module.parameters()])
