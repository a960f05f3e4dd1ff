# What each config takes in place of NYU's cube, render distances and schedule, as the authors' releases have them.
icvl:
  pretrain.yaml: &icvl-renders
    <<: &near {model.synthesis.cube_mm: 200, model.synthesis.distance_mm: [150, 600]}
    trainer.max_epochs: 8
    model.optimisation.drop_at: 0.5
  control.yaml: {<<: *icvl-renders, data.samples_per_epoch: 22048}
  test.yaml: &icvl {data.class_path: datamodules.ICVLDataModule, data.cube_mm: 200}
  finetune.yaml: {<<: [*icvl, *icvl-renders]}
  self-train.yaml: {<<: [*icvl, *icvl-renders]}
  align.yaml: {<<: [*icvl, *near]}
  translator.yaml: {<<: [*icvl, *near]}
  test-translator.yaml: {<<: [*icvl, *near]}
  awr.yaml: {<<: *icvl, model.optimisation.drop_at: 0.25, model.optimisation.drop_again_at: 0.5}
  test-awr.yaml: *icvl
msra:
  pretrain.yaml: &msra-renders {<<: *near, trainer.max_epochs: 10, model.optimisation.drop_at: 0.5}
  control.yaml: {<<: *msra-renders, data.samples_per_epoch: 67872}
  test.yaml: &msra {data.class_path: datamodules.MSRADataModule, data.cube_mm: 200}
  finetune.yaml: {<<: [*msra, *msra-renders]}
  self-train.yaml: {<<: [*msra, *msra-renders]}
  align.yaml: {<<: [*msra, *near]}
  translator.yaml: {<<: [*msra, *near]}
  test-translator.yaml: {<<: [*msra, *near]}
  awr.yaml: {<<: *msra, trainer.max_epochs: 25, model.optimisation.drop_at: 0.4, model.optimisation.drop_again_at: 0.8}
  test-awr.yaml: *msra
