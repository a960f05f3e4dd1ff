# Table II's self-supervised terms, on and off, from the weights in runs/dsf-pretrain.
command: ["${interpreter}", -m, handlab, fit, --config, experiments/dsf/finetune.yaml, --data.validation_frames=2000, "${args}"]
method: grid
metric: {name: val/pwe_aje_mm, goal: minimize}
parameters:
  model.self_supervised.pd2m: {values: [0, 1]}
  model.self_supervised.m2p: {values: [0, 100]}
  model.self_supervised.collision: {values: [0, 1]}
