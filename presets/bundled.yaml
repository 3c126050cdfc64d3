# The full recipe for the bundled model, for a GPU: a DINOv2-L teacher and a DINOv2-S student on several
# data sets. DATA is PASCAL-Person-Part; docs/training.md lists the directories beside it.
# This preset has run in miniature only.
input_size: 518
sources: recipes/bundled/sources.yaml
label_sets: presets/label_sets.yaml
second_pass: true
superpixels.count: 1000
superpixels.size: 259
model.trunk: dinov2_small
model.width: 192
augment.min_scale: 0.6
augment.max_scale: 2.0
augment.color: 1
augment.rotation: 20
augment.mosaic: 0.4
augment.paste: 0.25
loss.count: 0.03
loss.balance: 0.3
loss.max_nodes: 384
teacher.run: true
pretrain.epochs: 15
pretrain.batch_size: 32
pretrain.crop: [448, 322, 560]
pretrain.learning_rate: 0.001
pretrain.trunk_rate: 0.00025
pretrain.layer_decay: 0.85
pretrain.drop_path: 0.05
pretrain.separation_from: 0.15
pretrain.checks: 0
finetune.epochs: 0.5
finetune.batch_size: 32
finetune.crop: 448
finetune.learning_rate: 0.00002
finetune.trunk_rate: 0.000005
finetune.layer_decay: 0.85
finetune.drop_path: 0.05
finetune.checks: 0
grouping.count: modes
grouping.eigenvalue: 0.25
grouping.by_pixel: true
grouping.min_part_iou: 0.5
search.feature: [0]
search.bilateral: [0]
search.spatial: [0]
output.min_score: 0.4
output.outline_color_sigma: 12
dl.run: false
