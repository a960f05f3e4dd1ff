title: "DSF: self-supervised 3D hands from depth"
citation: >-
  Ren et al., A Dual-Branch Self-Boosting Framework for Self-Supervised 3D Hand Pose Estimation,
  IEEE Transactions on Image Processing, 2022.

paper: {hand_model: MANO, poses: BigHand, centres: V2V-PoseNet}
scales:
  paper:
    seeds: 5
    set:  # a round of TASK-CYCLE takes a third of each schedule
      task-translator-1: &third-of-translator {trainer.max_epochs: 13}
      task-translator-2: *third-of-translator
      task-translator-3: *third-of-translator
      task-pose-1: &third-of-pretraining {trainer.max_epochs: 5}
      task-pose-2: *third-of-pretraining
      task-pose-3: *third-of-pretraining
  laptop:
    set:
      task-translator-1: &one-epoch {trainer.max_epochs: 1}
      task-translator-2: *one-epoch
      task-translator-3: *one-epoch
      task-pose-1: *one-epoch
      task-pose-2: *one-epoch
      task-pose-3: *one-epoch
      pretrain-trans: &fewer-holes {model.synthesis.drop: 0.25}  # holes in every hand cost a short schedule too much
      pretrain-refinement: *fewer-holes
      pretrain-refinement-no-mano: *fewer-holes
      selfsup: *fewer-holes
      selfsup-m2p: *fewer-holes
      selfsup-part: *fewer-holes
      selfsup-model: *fewer-holes
      selfsup-p2m: *fewer-holes
      selfsup-on-test: *fewer-holes
      selfsup-on-both: *fewer-holes
      ccssl: *fewer-holes
  smoke:
    simulate:
      nyu: {frames: 16, test_frames: 5}

stages:
  translator: {config: translator.yaml, data: nyu}
  cyclegan: {config: translator.yaml, data: nyu, set: {model.losses.consistency: 0}}

  pretrain: {config: pretrain.yaml}
  pretrain-frontal: {config: pretrain.yaml, set: {model.synthesis.view: 0}}
  pretrain-cycle: {config: pretrain.yaml, uses: {model.translator: [cyclegan]}}
  pretrain-consis: {config: pretrain.yaml, uses: &translator {model.translator: [translator]}}
  pretrain-trans: {config: pretrain.yaml, uses: *translator, set: &drop {model.synthesis.drop: 1}}
  pretrain-refinement: {config: pretrain.yaml, uses: *translator, set: {<<: *drop, model.network.stages: 2}}
  pretrain-refinement-no-mano:
    {config: pretrain.yaml, uses: *translator, set: {<<: *drop, model.network.stages: 2, model.network.remap: false}}

  control: {config: control.yaml}
  finetune: {config: finetune.yaml, data: nyu}
  selfsup: &selfsup {config: finetune.yaml, data: nyu, uses: *translator, set: *drop}
  selfsup-m2p: {<<: *selfsup, set: &no-collision {<<: *drop, model.self_supervised.collision: 0}}
  selfsup-part: {<<: *selfsup, set: &no-m2p {<<: *no-collision, model.self_supervised.m2p: 0}}
  selfsup-model: {<<: *selfsup, set: &no-parts {<<: *no-m2p, model.self_supervised.pd2m: 0}}
  selfsup-p2m: {<<: *selfsup, set: {<<: *no-parts, model.self_supervised.m2d: 0, model.self_supervised.d2m: 0}}
  selfsup-on-test: {<<: *selfsup, set: {<<: *drop, data.train_on: test}}
  selfsup-on-both: {<<: *selfsup, set: {<<: *drop, data.train_on: both}}

  cycada-translator:
    config: translator.yaml
    data: nyu
    uses: {model.task: [pretrain]}
    set: {model.losses.consistency: 0, model.losses.semantic: 100}
  cycada-pretrain: {config: pretrain.yaml, uses: &cycada {model.translator: [cycada-translator]}}
  cycada-align: {config: align.yaml, data: nyu, uses: *cycada}

  task-translator-1: &task-translator
    config: translator.yaml
    data: nyu
    uses: {model.task: [pretrain]}
    set: {model.losses.consistency: 0, model.losses.task: 1}
  task-translator-2: {<<: *task-translator, uses: {model.task: [pretrain, task-pose-1]}}
  task-translator-3: {<<: *task-translator, uses: {model.task: [pretrain, task-pose-1, task-pose-2]}}
  task-pose-1: {config: pretrain.yaml, uses: {model.translator: [task-translator-1]}}
  task-pose-2: {config: pretrain.yaml, uses: {model.translator: [task-translator-1, task-translator-2]}}
  task-pose-3:
    {config: pretrain.yaml, uses: {model.translator: [task-translator-1, task-translator-2, task-translator-3]}}

  ccssl: {config: self-train.yaml, data: nyu, uses: *translator, set: *drop}

  awr: {config: awr.yaml, data: nyu, hand_model: false}
  awr-50:
    {config: awr.yaml, data: nyu, hand_model: false, set: {model.network: {bottleneck: true, blocks: [3, 4, 6, 3]}}}

  test: {config: test.yaml, verb: test, data: nyu}
  test-volume: {config: test.yaml, verb: test, data: nyu, set: {model.self_intersection: true}}
  test-translator: {config: test-translator.yaml, verb: test, data: nyu}
  test-awr: {config: test-awr.yaml, verb: test, data: nyu, hand_model: false}

tables:
  - name: Figure 3
    caption: What translation does to rendered hands. The paper shows pictures alone
    columns: {Depth moved inside the hand (mm): test/depth_shift_mm, Background filled (%): test/stray_percent}
    rows:
      - {name: Plain CycleGAN, stages: [cyclegan, test-translator]}
      - {name: Depth-consistent, stages: [translator, test-translator]}
  - name: I
    caption: Pre-training strategies, CAJE (mm) on NYU
    columns: &both-branches {PWE: test/pwe_caje_mm, MPE: test/mpe_caje_mm}
    rows:
      - {name: Synth, stages: [pretrain-frontal, test], published: {PWE: 23.85, MPE: 32.65}}
      - &multi-view {name: Synth-MultiView, stages: [pretrain, test], published: {PWE: 21.78, MPE: 28.91}}
      - &cycle {name: Synth-Cycle, stages: [pretrain-cycle, test], published: {PWE: 17.31, MPE: 28.44}}
      - {name: Synth-Consis, stages: [pretrain-consis, test], published: {PWE: 16.92, MPE: 22.06}}
      - &trans {name: Synth-Trans, stages: [pretrain-trans, test], published: {PWE: 15.50, MPE: 21.93}}
  - name: II
    caption: Self-supervised terms, added one by one, CAJE (mm) on NYU
    columns: *both-branches
    rows:
      - *trans
      - {name: SelfSup-P2M, stages: [pretrain-trans, selfsup-p2m, test], published: {PWE: 13.98, MPE: 17.23}}
      - {name: SelfSup-Model, stages: [pretrain-trans, selfsup-model, test], published: {PWE: 13.58, MPE: 16.86}}
      - {name: SelfSup-Part, stages: [pretrain-trans, selfsup-part, test], published: {PWE: 13.56, MPE: 16.65}}
      - {name: SelfSup-M2P, stages: [pretrain-trans, selfsup-m2p, test], published: {PWE: 12.80, MPE: 16.10}}
      - &whole {name: SelfSup, stages: [pretrain-trans, selfsup, test], published: {PWE: 12.79, MPE: 16.03}}
  - name: III
    caption: Overall comparison, CAJE (mm) on NYU. The control is ours, and trains as long as Synth-SelfSup
    columns: *both-branches
    rows:
      - *multi-view
      - {name: Control, stages: [pretrain, control, test]}
      - *trans
      - {name: Synth-SelfSup, stages: [pretrain, finetune, test], published: {PWE: 14.10, MPE: 17.63}}
      - *whole
      - name: Refinement w/o MANO
        stages: [pretrain-refinement-no-mano, selfsup, test]
        published: {PWE: 12.41, MPE: 14.80}
      - &refinement
        {name: Refinement, stages: [pretrain-refinement, selfsup, test], published: {PWE: 12.55, MPE: 14.51}}
  - name: IV
    caption: Self-intersection volume (cm³). The paper's code counts surface voxels alone, so compare only ratios
    columns: {SV: test/sv_cm3}
    rows:
      - {name: SelfSup w/o collision, stages: [pretrain-trans, selfsup-m2p, test-volume], published: {SV: 16.65}}
      - {name: SelfSup, stages: [pretrain-trans, selfsup, test-volume], published: {SV: 14.86}}
      - {name: Refinement w/o collision, stages: [pretrain-refinement, selfsup-m2p, test-volume], published: {SV: 16.3}}
      - {name: Refinement, stages: [pretrain-refinement, selfsup, test-volume], published: {SV: 11.37}}
  - name: V
    caption: Which frames are trained on without labels, AJE (mm) on NYU's first view
    columns: {PWE: test/pwe_aje_mm, MPE: test/mpe_aje_mm}
    rows:
      - {<<: *whole, published: {PWE: 10.92, MPE: 12.24}}
      - {name: SelfSup-Test, stages: [pretrain-trans, selfsup-on-test, test], published: {PWE: 11.07, MPE: 11.09}}
      - {name: SelfSup-Train-Test, stages: [pretrain-trans, selfsup-on-both, test], published: {PWE: 10.88, MPE: 10.92}}
      - {<<: *refinement, published: {PWE: 10.45, MPE: 10.96}}
      - name: Refinement-Train-Test
        stages: [pretrain-refinement, selfsup-on-both, test]
        published: {PWE: 10.43, MPE: 10.66}
  - name: VI
    caption: Other ways to adapt without labels, CAJE (mm) on NYU
    columns: *both-branches
    rows:
      - {<<: *cycle, name: CycleGAN}
      - {name: CyCADA, stages: [cycada-pretrain, cycada-align, test], published: {PWE: 18.37, MPE: 27.30}}
      - name: TASK-CYCLE
        stages: [pretrain, task-pose-1, task-pose-2, task-pose-3, test]
        published: {PWE: 16.37, MPE: 23.38}
      - *trans
      - {name: CCSSL, stages: [pretrain-trans, ccssl, test], published: {PWE: 13.86, MPE: 17.59}}
      - *whole
  - name: VII
    caption: >-
      Against supervised methods, AJE (mm) over 11 joints on NYU's first view.
      The paper prints DSF's two figures the other way round, against its own text and Table V
    columns: {AJE: test/aje_mm}
    rows:
      - {name: AWR (ResNet-18), stages: [awr, test-awr]}
      - {name: AWR (ResNet-50), stages: [awr-50, test-awr], published: {AJE: 7.53}}
      - {<<: *refinement, name: DSF-PWE, scores: {AJE: test/pwe_aje_mm}, published: {AJE: 10.45}}
      - {<<: *refinement, name: DSF-MPE, scores: {AJE: test/mpe_aje_mm}, published: {AJE: 10.96}}
    quoted:
      {DeepPrior: 21.67, Feedback: 17.94, Lie-X: 19.21, DeepModel: 16.39, 3DCNN: 15.10, REN-9x6x6: 13.13,
       Pose-REN: 12.05, HandPointNet: 11.02, DenseReg: 9.60, V2V: 8.43, FeatureMapping: 7.44, P2P: 9.30,
       Generalized-Feedback: 12.10, MURAUER: 10.23, CrossInfoNet: 10.43, SRN: 7.95, A2J: 8.61, SO-HandNet: 11.20,
       JGR-P2O: 8.23, SM-SV: 17.79, SM-MV: 12.26, MM-SV: 16.96, MM-MV: 13.09}

claims:
  - says: Rendering from all views lowers the error
    table: I
    column: PWE
    lower: Synth-MultiView
    higher: Synth
  - says: Translating the renders lowers the error
    table: I
    column: PWE
    lower: Synth-Cycle
    higher: Synth-MultiView
  - says: Depth consistency improves on a plain CycleGAN
    table: I
    column: MPE
    lower: Synth-Consis
    higher: Synth-Cycle
  - says: Dropping information lowers the error
    table: I
    column: PWE
    lower: Synth-Trans
    higher: Synth-Consis
  - says: Self-supervision improves the pixel-wise branch
    table: II
    column: PWE
    lower: SelfSup
    higher: Synth-Trans
  - says: Self-supervision improves the model branch
    table: II
    column: MPE
    lower: SelfSup
    higher: Synth-Trans
  - says: The model branch teaches the pixel-wise one
    table: II
    column: PWE
    lower: SelfSup-M2P
    higher: SelfSup-Part
  - says: Self-supervision gains more than training as long on renders (our control)
    table: III
    column: MPE
    lower: Synth-SelfSup
    higher: Control
  - says: The refinement stage improves the model branch
    table: III
    column: MPE
    lower: Refinement
    higher: SelfSup
  - says: The collision term lowers self-intersection
    table: IV
    column: SV
    lower: SelfSup
    higher: SelfSup w/o collision
  - says: Self-supervision beats self-training
    table: VI
    column: PWE
    lower: SelfSup
    higher: CCSSL
