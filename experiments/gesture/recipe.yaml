title: "Gesture recognition on skeletons, from a tracker and from depth"
citation: >-
  Table VIII of Ren et al., A Dual-Branch Self-Boosting Framework for Self-Supervised 3D Hand Pose Estimation, 2022,
  with Chen et al., Construct Dynamic Graphs for Hand Gesture Recognition via Spatial-Temporal Attention, BMVC 2019.

paper: {hand_model: MANO, poses: BigHand}
scales:
  paper: {seeds: 3}
  laptop:
    set:
      dgsta-14: &half {trainer.max_epochs: 150}
      dgsta-28: *half
      dgsta-annealed: {trainer.max_epochs: 50}
      finetune: {data.stride: 8}
  smoke:
    folds: 2
    simulate:
      shrec: {frames: 100}
      dhg: {frames: 80}
      bighand: {frames: 16}
    set:
      adapt: {trainer.max_steps: 1, trainer.log_every_n_steps: 1, data.batch_size: 2, model.synthesis.poses: 16}

# A DHG row runs each stage once for each test subject, so that no network has seen that subject.
stages:
  pretrain: {config: ../dsf/pretrain.yaml}
  finetune:
    config: ../dsf/finetune.yaml
    data: shrec
    set: {data.class_path: datamodules.SHRECDepthDataModule}
  adapt:
    config: ../dsf/own-frames.yaml
    data: shrec
    hand_model: false
    set: {data.class_path: datamodules.SHRECDepthDataModule, trainer.limit_val_batches: 0}
  awr:
    config: ../dsf/awr.yaml
    data: bighand
    hand_model: false
    set:
      {data.class_path: datamodules.BigHandDataModule, model.network: {bottleneck: true, blocks: [3, 4, 6, 3]}}
  regenerate: {config: regenerate.yaml, verb: regenerate, data: shrec, hand_model: false}

  # These watch the test set, as DG-STA's authors do, and nothing that they see there changes their course.
  dgsta-14: &dgsta {config: dgsta.yaml, data: shrec, hand_model: false, set: {data.validation: test}}
  dgsta-28: {<<: *dgsta, set: {data.validation: test, model.network.classes: 28}}
  dgsta-annealed: {<<: *dgsta, set: {model.network.classes: 28, model.optimisation.schedule: cosine}}
  streams: {config: streams.yaml, data: shrec, hand_model: false}
  test-dgsta: &test {config: test-dgsta.yaml, verb: test, data: shrec, hand_model: false}
  test-streams: {<<: *test, config: test-streams.yaml}

tables:
  - name: VIII
    caption: DG-STA's accuracy (%) by where the skeletons come from. Its authors report the best test epoch
    columns: {Last epoch: test/accuracy_14, Best test epoch: val/best_accuracy}
    rows:
      - &14 {name: SHREC-14 DG-STA, stages: [dgsta-14, test-dgsta], published: {Best test epoch: 94.4}}
      - {<<: *14, name: SHREC-14 DG-STA-AWR, uses: &awr {data.root: [awr, regenerate]}, published: {Best test epoch: 96.3}}
      - <<: *14
        name: SHREC-14 DG-STA-DSF
        uses: &dsf {data.root: [pretrain, finetune, regenerate]}
        published: {Best test epoch: 96.8}
      - &28
        name: SHREC-28 DG-STA
        stages: [dgsta-28, test-dgsta]
        scores: {Last epoch: test/accuracy_28}
        published: {Best test epoch: 90.7}
      - {<<: *28, name: SHREC-28 DG-STA-AWR, uses: *awr, published: {Best test epoch: 93.3}}
      - {<<: *28, name: SHREC-28 DG-STA-DSF, uses: *dsf, published: {Best test epoch: 95.0}}
      - <<:
          - &dhg
            data: dhg
            folds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
            set: {data.test_subject: $fold}
          - *14
        name: DHG-14 DG-STA
        published: {Best test epoch: 91.9}
      - {<<: [*dhg, *14], name: DHG-14 DG-STA-AWR, uses: *awr, published: {Best test epoch: 94.5}}
      - {<<: [*dhg, *14], name: DHG-14 DG-STA-DSF, uses: *dsf, published: {Best test epoch: 96.3}}
      - {<<: [*dhg, *28], name: DHG-28 DG-STA, published: {Best test epoch: 88.0}}
      - {<<: [*dhg, *28], name: DHG-28 DG-STA-AWR, uses: *awr, published: {Best test epoch: 92.1}}
      - {<<: [*dhg, *28], name: DHG-28 DG-STA-DSF, uses: *dsf, published: {Best test epoch: 95.9}}
    quoted:
      {PointLSTM on SHREC-14: 95.9, PointLSTM on SHREC-28: 94.7, HPEV on SHREC-14: 94.9, HPEV on SHREC-28: 92.3,
       HPEV on DHG-14: 92.5, HPEV on DHG-28: 88.9}
  - name: A
    caption: Our network's accuracy (%) on the tracker's skeletons, at the last epoch
    columns: &both {14 classes: test/accuracy_14, 28 classes: test/accuracy_28}
    rows:
      - &streams {name: SHREC Streams, stages: [streams, test-streams]}
      - {<<: [*dhg, *streams], name: DHG Streams}
  - name: B
    caption: DG-STA's accuracy (%) on SHREC at the last epoch, and the test skeletons' distance from the tracker's
    columns: {<<: *both, Distance (mm): test/tracker_distance_mm}
    rows:
      - &tracker {name: Tracker, stages: [dgsta-annealed, test-dgsta], scores: {Distance (mm): null}}
      - {<<: *tracker, name: Packaged, uses: {data.root: [regenerate]}, scores: {}}
      - {<<: *tracker, name: Fine-tuned, uses: {data.root: [adapt, regenerate]}, scores: {}}

claims:
  - says: DSF skeletons beat those of the tracker on SHREC-14
    table: VIII
    column: Best test epoch
    lower: SHREC-14 DG-STA
    higher: SHREC-14 DG-STA-DSF
  - says: DSF skeletons beat those of the tracker on SHREC-28
    table: VIII
    column: Best test epoch
    lower: SHREC-28 DG-STA
    higher: SHREC-28 DG-STA-DSF
  - says: DSF skeletons beat those of the tracker on DHG-14
    table: VIII
    column: Best test epoch
    lower: DHG-14 DG-STA
    higher: DHG-14 DG-STA-DSF
  - says: DSF skeletons beat those of the tracker on DHG-28
    table: VIII
    column: Best test epoch
    lower: DHG-28 DG-STA
    higher: DHG-28 DG-STA-DSF
  - says: DSF skeletons beat those of supervised AWR on SHREC-28
    table: VIII
    column: Best test epoch
    lower: SHREC-28 DG-STA-AWR
    higher: SHREC-28 DG-STA-DSF
