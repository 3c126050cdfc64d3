# Up to training, a stage lists its packages. Later ones list mhp, which .dvcignore narrows.
stages:
  inputs:
    cmd: python -m stages.inputs
    always_changed: true
    outs: [work/inputs]

  scenes:
    cmd: python -m stages.scenes
    params: [scenes, data.root]
    deps: [stages/scenes.py, mhp/core, mhp/data]
    outs: [work/scenes]

  data:
    cmd: python -m stages.data
    params: [data]
    deps: ["${data.root}", work/inputs/data.json, stages/data.py, mhp/core, mhp/data]
    outs: [work/manifest.json, work/statistics.json]

  statistics:
    cmd: python -m stages.statistics
    deps: [work/statistics.json, stages, mhp]
    outs: [work/figure2.png, reports/statistics.md: &git {cache: false}]

  superpixels:
    cmd: python -m stages.superpixels
    params: [input_size, superpixels]
    deps: [work/manifest.json, stages/superpixels.py, mhp/core, mhp/data, mhp/graph]
    outs: [work/superpixels]

  affinity:
    cmd: python -m stages.affinity
    params: [input_size]
    deps: [work/manifest.json, work/superpixels, stages/affinity.py, mhp/core, mhp/data, mhp/graph]
    outs: [work/targets]

  sources:
    cmd: python -m stages.sources
    params: [input_size, superpixels, data, sources]
    deps: [work/manifest.json, work/superpixels, work/targets, work/inputs/sources.json,
      stages/sources.py, mhp/core, mhp/data, mhp/graph, mhp/models, mhp/serialization, mhp/training]
    outs: [work/sources]

  teacher:
    cmd: python -m stages.teacher
    params: [input_size, augment, loss, teacher]
    deps: [work/sources, work/inputs/teacher.json, stages/teacher.py, stages/training_data.py,
      mhp/core, mhp/data, mhp/graph, mhp/models, mhp/serialization, mhp/training]
    outs: [work/training/teacher]

  pseudo_labels:
    cmd: python -m stages.pseudo_labels
    params: [input_size]
    deps: [work/sources, work/training/teacher, stages/pseudo_labels.py, mhp/core, mhp/data,
      mhp/graph, mhp/models, mhp/serialization, mhp/training]
    outs: [work/pseudo_labels]

  pretrain:
    cmd: python -m stages.pretrain
    params: [input_size, start_from, model, augment, loss, pretrain]
    deps: [work/sources, work/pseudo_labels, work/inputs/training.json, stages/pretrain.py,
      stages/training_data.py, mhp/core, mhp/data, mhp/graph, mhp/models, mhp/serialization,
      mhp/training]
    outs: [work/training/l2]

  finetune:
    cmd: python -m stages.finetune gan
    params: [input_size, augment, loss, finetune, discriminator, lambda]
    deps: &finetune [work/sources, work/pseudo_labels, work/training/l2/weights.safetensors,
      stages/finetune.py, stages/training_data.py, mhp/core, mhp/data, mhp/graph, mhp/models,
      mhp/serialization, mhp/training]
    outs: [work/training/gan]

  control:
    cmd: python -m stages.finetune l2_longer
    params: [input_size, augment, loss, finetune]
    deps: *finetune
    outs: [work/training/l2_longer]

  smooth:
    cmd: python -m examples.smooth_embedding
    params: [input_size, augment, loss, finetune, idea, final_run]
    deps: [work/sources, work/pseudo_labels, work/training/l2/weights.safetensors,
      examples/smooth_embedding.py, stages/finetune.py, stages/training_data.py, mhp/core, mhp/data,
      mhp/graph, mhp/models, mhp/serialization, mhp/training]
    outs: [work/training/smooth]

  tune:
    foreach: &runs [l2, l2_longer, gan, "${final_run}"]
    do:
      cmd: python -m stages.tune ${item}
      params: &unrefined [input_size, superpixels, grouping]
      deps: [work/manifest.json, work/inputs/labels.json, "work/training/${item}", stages, mhp]
      outs: ["work/scorers/${item}.json"]
      metrics: ["reports/tune/${item}.json": *git]

  infer:
    foreach: *runs
    do:
      cmd: python -m stages.infer ${item}
      params: *unrefined
      deps: [work/manifest.json, work/inputs/labels.json, "work/training/${item}",
        "work/scorers/${item}.json", stages, mhp]
      outs: ["work/predictions/${item}"]

  search:
    cmd: python -m stages.search
    params: [final_run, input_size, superpixels, grouping, crf, search]
    deps: [work/manifest.json, work/inputs/labels.json, "work/training/${final_run}",
      "work/scorers/${final_run}.json", stages, mhp]
    metrics: [reports/crf.json: *git, reports/tune/refine.json: *git]

  export:
    cmd: python -m stages.export
    params: [final_run, input_size, superpixels, grouping, crf, second_pass, output]
    deps: [work/manifest.json, work/inputs/labels.json, "work/training/${final_run}",
      "work/scorers/${final_run}.json", reports/crf.json, stages, mhp]
    outs: [work/model.safetensors]

  refine:
    cmd: python -m stages.refine
    params: [final_run, crf.engine, second_pass]
    deps: [work/manifest.json, work/model.safetensors, "work/training/${final_run}", stages, mhp]
    outs: [work/predictions/refine, work/predictions/best, work/predictions/single_pass,
      work/predictions/refine_no_pam, work/predictions/gt_count, work/predictions/gt_affinity,
      work/predictions/gt_parts]

  metrics:
    cmd: python -m stages.metrics
    params: [final_run]
    deps: [work/manifest.json, work/predictions, stages, mhp]
    outs: [work/differences.json, work/ap.csv]
    metrics: [reports/metrics.json: *git]

  tables:
    cmd: python -m stages.tables
    params: [final_run]
    deps: [work/manifest.json, work/differences.json, reports/metrics.json, stages, mhp]
    outs: [reports/table2.md: *git, reports/table2.tex: *git]

  mask_rcnn:
    cmd: python -m stages.mask_rcnn
    params: [mask_rcnn]
    deps: [work/manifest.json, work/inputs/mask_rcnn.json, stages, mhp]
    outs: [work/detections/mask_rcnn]

  detector:
    cmd: python -m stages.detector
    params: [detect_parse]
    deps: [work/manifest.json, work/inputs/detector.json, stages, mhp]
    outs: [work/detections/detect_parse]

  crop_parser:
    cmd: python -m stages.crop_parser
    params: [input_size, start_from, model, augment, loss, pretrain, finetune.epochs, detect_parse.run]
    deps: &baseline [work/sources, work/pseudo_labels, work/inputs/training.json,
      stages/crop_parser.py, stages/dl_train.py, stages/training_data.py, mhp/core, mhp/data,
      mhp/graph, mhp/models, mhp/serialization, mhp/training]
    outs: [work/training/crop_parser]

  top_down:
    cmd: python -m stages.top_down
    params: [input_size, superpixels, grouping, pretrain.crop, detections]
    deps: [work/manifest.json, work/model.safetensors, work/training/crop_parser, work/detections,
      "${detections}", stages, mhp]
    outs: [work/baselines/top_down]

  dl_train:
    cmd: python -m stages.dl_train
    params: [input_size, start_from, model, augment, loss, pretrain, finetune.epochs, dl]
    deps: *baseline
    outs: [work/training/dl]

  dl:
    cmd: python -m stages.dl
    params: [dl_search]
    deps: [work/manifest.json, work/model.safetensors, work/training/dl, stages, mhp]
    outs: [work/baselines/dl]

  table1:
    cmd: python -m stages.table1
    params: [detect_parse.detector]
    deps: [work/manifest.json, work/baselines, work/predictions/refine, work/predictions/best,
      stages, mhp]
    outs: [work/examples.json, reports/table1.md: *git, reports/table1.tex: *git]
    metrics: [reports/table1.json: *git]

  figure4:
    cmd: python -m stages.figure4
    deps: [work/manifest.json, work/model.safetensors, work/examples.json, work/baselines,
      work/predictions/refine, work/predictions/best, stages, mhp]
    outs: [work/figure4]

plots:
  - work/figure2.png
  - work/figure4
  - Pretraining: {x: step, y: {work/training/l2/losses.csv: [parsing, affinity, count]}}
  - Eq. 11:
      x: step
      y: {work/training/l2_longer/losses.csv: affinity, work/training/gan/losses.csv: affinity}
  - Graph-GAN:
      x: step
      y: {work/training/gan/losses.csv: [adversarial, discriminator, discriminator_accuracy]}
  - AP^p:
      x: threshold
      y: {work/ap.csv: [l2, l2_longer, gan, single_pass, gt_count, gt_affinity, gt_parts, refine]}
