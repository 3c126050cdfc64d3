# For `make gan-trial`: the paper's losses and grouping, at a size that suits a CPU.
# On PASCAL-Person-Part, pretraining has 1,544 steps and each fine-tuning run has 1,004.
input_size: 196
superpixels.count: 300
superpixels.size: 160
model.trunk: dinov2_small
model.tuned_blocks: 0
model.width: 48
model.decoder: false
augment.min_scale: 0.8
augment.max_scale: 1.1
augment.views: 1
loss.overlap: 0
loss.separation: 0
loss.balance: 0
loss.max_nodes: 128
pretrain.epochs: 4
pretrain.batch_size: 4
pretrain.crop: 168
pretrain.learning_rate: 0.003
pretrain.checks: 0
finetune.epochs: 2.6
finetune.batch_size: 4
finetune.crop: 168
finetune.learning_rate: 0.0005
finetune.checks: 0
grouping.min_part_iou: 0
dl.run: false
