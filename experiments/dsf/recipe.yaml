title: "DSF: self-supervised 3D hands from depth"
citation: >-
  Ren et al., A Dual-Branch Self-Boosting Framework for Self-Supervised 3D Hand Pose Estimation,
  IEEE Transactions on Image Processing, 2022.

scales:
  paper: {seeds: 5}
  laptop: {seeds: 1}
  smoke:
    simulate:
      nyu: {frames: 16, test_frames: 5}

stages:
  pretrain: {config: pretrain.yaml}
  pretrain-frontal: {config: pretrain.yaml, set: {model.synthesis.view: 0}}
  finetune: {config: finetune.yaml, data: nyu}
  control: {config: control.yaml}
  test: {config: test.yaml, verb: test, data: nyu}

tables:
  - name: I
    caption: Pre-training strategies, CAJE (mm) on NYU
    columns: &both-branches {PWE: test/pwe_caje_mm, MPE: test/mpe_caje_mm}
    rows:
      - {name: Synth, stages: [pretrain-frontal, test], published: {PWE: 23.85, MPE: 32.65}}
      - &multi-view {name: Synth-MultiView, stages: [pretrain, test], published: {PWE: 21.78, MPE: 28.91}}
  - name: III
    caption: Overall comparison, CAJE (mm) on NYU. The control is ours, and trains as long as Synth-SelfSup
    columns: *both-branches
    rows:
      - *multi-view
      - {name: Control, stages: [pretrain, control, test]}
      - {name: Synth-SelfSup, stages: [pretrain, finetune, test], published: {PWE: 14.10, MPE: 17.63}}
