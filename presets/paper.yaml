# The paper's choices, for a GPU: ResNet-101 at stride 8, no decoder, no extra loss, the regressed
# count and whole superpixels. The schedule is ours, and has not been run to its end.
input_size: 768
superpixels.count: 1000
superpixels.size: 384
model.trunk: resnet101
model.width: 256
model.decoder: false
augment.min_scale: 0.5
augment.max_scale: 1.5
loss.overlap: 0
loss.separation: 0
loss.balance: 0
loss.max_nodes: 1024
pretrain.epochs: 60
pretrain.crop: 640
pretrain.learning_rate: 0.0005
pretrain.trunk_rate: 0.00002
pretrain.checks: 10
finetune.epochs: 10
finetune.crop: 640
finetune.learning_rate: 0.00005
finetune.trunk_rate: 0.000002
finetune.checks: 5
grouping.min_part_iou: 0
crf.bilateral_position: 30
crf.spatial_position: 3
