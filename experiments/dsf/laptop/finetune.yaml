# With so few steps the mesh is pulled harder, and trusted sooner, than in the paper.
model:
  init_args:
    supervised: {pixel: 30}
    self_supervised: {points: 512, m2d: 0.4, d2m: 5, pd2m: 5, accept_depth: 0.06, accept_distance: 0.002}
    optimisation: {optimiser: muon, lr: 0.001, schedule: cosine, warm_up: 0.05}
trainer:
  max_epochs: -1
  max_steps: 1500
