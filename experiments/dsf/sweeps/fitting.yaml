# How hard to pull the mesh onto the data, and how close it must come before it teaches the other branch.
command: ["${interpreter}", -m, handlab, fit, --config, experiments/dsf/finetune.yaml, --data.validation_frames=2000, "${args}"]
method: random
run_cap: 16
metric: {name: val/pwe_aje_mm, goal: minimize}
parameters:
  model.self_supervised.m2d: {distribution: log_uniform_values, min: 0.05, max: 1.0}
  model.self_supervised.d2m: {distribution: log_uniform_values, min: 0.5, max: 30.0}
  model.self_supervised.accept_depth: {min: 0.03, max: 0.08}
  model.self_supervised.distance_to: {values: [triangle, vertex]}
