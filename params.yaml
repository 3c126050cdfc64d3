# The one file that the stages read. These values suit the generated scenes; presets/ has others.
# The paper's supplement is lost, so every value is ours. docs/method.md gives the reasons.

lambda: 0.01  # the weight of the Graph-GAN term in Eq. 13
input_size: 128  # the long side at which the network sees an image; the CRFs work at no more
start_from: null  # a bundled model's name or a file; it fixes model.trunk, width and embedding_size
final_run: gan  # the training run that is refined, exported and compared in Table 1
second_pass: false  # whether the exported model parses tiles and crops after the whole image
label_sets: null  # a YAML file of label sets that the exported model has besides its heads
sources: null  # a YAML file of further training data and heads; see docs/training.md

scenes:  # generated only while data.root is work/scenes
  train: 400
  val: 80
  test: 0
  size: 128  # pixels across
  seed: 0

data:
  root: work/scenes  # for your own data, give an absolute path
  tune_share: 0.1  # the fraction of the training images held out for every choice
  seed: 0

superpixels:
  count: 300  # asked of SLIC, which returns about as many
  size: 128  # the long side at which SLIC sees an image, at most
  compactness: 10
  iterations: 5

model:
  trunk: small  # small, dinov2_small, dinov2_base, dinov2_large, resnet101 or any timm name
  weights: pretrained  # the trunk's own (small has none), hf:OWNER/NAME, or a .safetensors file
  tuned_blocks: all  # all, or how many of the last blocks; 0 freezes the trunk
  width: 48  # channels in the heads
  decoder: true  # add detail from the image; the paper has no decoder
  embedding_size: 8  # C_F in Eq. 6
  theta: 1.0  # the kernel's width in Eq. 6 and Eq. 18

augment:  # images are scaled, cropped and mirrored
  min_scale: 0.85
  max_scale: 1.2
  color: 0  # the strength of color jitter, from 0 to 1
  rotation: 0  # the maximum angle in degrees, for a third of the views
  mosaic: 0  # the fraction of views that tile two or four images
  paste: 0  # the fraction of views into which another image's people are pasted
  zoom: 0  # the fraction of views that enlarge a small person, as the second pass does
  pixel_nodes: false  # train the embedding on sampled pixels instead of superpixels
  trim: false  # cut each micro-batch to its labeled region; it pays on a CPU, one view at a time
  views: 0  # 0: a new view every epoch. N: N views an image, and a frozen trunk's output is cached

loss:  # weights beside Eq. 1's, which is 1
  overlap: 0.3  # a soft AP^p overlap for each person; not in the paper
  affinity: 2.0  # Eq. 11
  separation: 0.4  # cross-entropy on the same edges, for crowds; not in the paper
  count: 0.1
  balance: 0.5  # in Eq. 11, 0 weighs nodes equally and 1 weighs people equally
  max_nodes: 160  # foreground nodes in a training graph; more are sampled down

teacher:  # for distillation: it completes the labels on which all other networks train
  run: false
  model: {trunk: dinov2_large, weights: pretrained, tuned_blocks: all, width: 256, decoder: true,
    embedding_size: 8, theta: 1.0}
  training: {seed: 2, epochs: 2, batch_size: 16, accumulation: 1, crop: 448, learning_rate: 0.001,
    trunk_rate: 0.00008, layer_decay: 0.9, drop_path: 0.1, separation_from: 0.15, checks: 0}

pretrain:
  seed: 0
  epochs: 7
  batch_size: 8  # over all processes
  accumulation: 1  # forward passes for each update; more need less memory
  crop: 96  # the side of a training view in the network's pixels, or a list of sides
  learning_rate: 0.006  # of the heads
  trunk_rate: 0.006  # of the trunk's last block
  layer_decay: 1  # the factor from each block's rate to that of the block before it
  drop_path: 0  # the probability of skipping the trunk's last block; earlier blocks have less
  separation_from: 0.5  # the fraction of the schedule after which that loss counts
  checks: 2  # how often weights are scored on tune, to keep the best; 0 keeps the last

finetune:  # for the Graph-GAN and its control alike
  seed: 1
  epochs: 1
  batch_size: 8
  accumulation: 1
  crop: 96
  learning_rate: 0.0005
  trunk_rate: 0.0005
  layer_decay: 1
  drop_path: 0
  separation_from: 0
  checks: 2

discriminator:
  width: 32
  layers: 3  # L in Eq. 8
  learning_rate: 0.003
  softening: 0.2  # true edges move up to this far from 0 and 1

grouping:
  count: regressed  # regressed, as in the paper; spectrum, from the graph's eigenvalues; or
  # modes, by mean shift on the pixels' embedding, which needs no superpixels
  eigenvalue: 0.5  # with spectrum, each eigenvalue above this is a person
  by_pixel: false  # give each pixel, not each superpixel, to the nearest person
  min_part_iou: 0.3  # a person's part is relabeled if the network expects a lower IoU for it

crf:
  engine: mhp  # mhp, or pydensecrf, which needs that extra, for the search and Table 2
  iterations: 5
  bilateral_position: 8  # the kernels' widths in Eq. 18, in pixels and 8-bit levels
  bilateral_colour: 13
  spatial_position: 2

search:  # the weights of Eq. 18 to try, in every combination, on the tune split
  feature: [0, 1]
  bilateral: [0, 2]
  spatial: [0, 1]
  photos: 200  # the maximum number of images

output:  # stored in the exported model
  min_score: 0  # the default of `mhp parse --min-score`; the tables keep every prediction
  min_top_score: 0  # without that option, an image whose best score is lower shows nobody
  outline_color_sigma: null  # in 8-bit levels: outlines snap to color edges; null is off

dl:  # Table 1's discriminative-loss baseline
  run: true
  weight: 1  # of that loss, beside Eq. 1's

dl_search:  # its clusterings to try, in every combination, on the tune split
  bandwidth: [0.75, 1, 1.5, 2]
  min_share: [0.005, 0.02, 0.06]  # of the foreground, for a cluster to be a person

mask_rcnn:
  run: false
  weights: pretrained  # on COCO, by download; or a .safetensors file

detect_parse:
  run: false
  detector: facebook/detr-resnet-50  # on the Hugging Face hub

detections: detections  # each COCO results file in this directory adds a row to Table 1

idea: {smooth: 0.5}  # numbers for your own stages, as in docs/own-idea.md
