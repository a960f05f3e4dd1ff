title: "DPN: 2D hand keypoints from deformable convolutions"
citation: >-
  Salman, Zakir and Takahashi, Deformable Pose Network: A Multi-Stage Deformable Convolutional Network for 2D Hand Pose
  Estimation, VISAPP 2024.
stand_ins: [keypoints]

scales:
  paper: {seeds: 3}
  laptop: {}
  smoke:
    simulate:
      panoptic: {frames: 25}

stages:
  dpn: &dpn {config: dpn.yaml, data: panoptic, hand_model: false}
  plain-6: {<<: *dpn, set: {model.network.deformable: false, model.network.stages: 6}}
  plain-4: {<<: *dpn, set: {model.network.deformable: false}}
  tuned: {<<: *dpn, config: tuned.yaml}
  cpm: {<<: *dpn, config: ../nsrm/cpm.yaml}
  ldm: {<<: *dpn, config: ../nsrm/nsrm.yaml, set: {model.network.mask: ldm}}
  lpm: {<<: *dpn, config: ../nsrm/nsrm.yaml}
  test: &test {config: test.yaml, verb: test, data: panoptic, hand_model: false}
  test-cpm: {<<: *test, config: ../nsrm/test-cpm.yaml}
  test-nsrm: {<<: *test, config: ../nsrm/test.yaml}

tables:
  - name: "2"
    caption: PCK (%) at each share of the hand's tight box. The control and the tuned row are ours
    columns:
      {"0.04": test/pck_0.04, "0.06": test/pck_0.06, "0.08": test/pck_0.08, "0.10": test/pck_0.10,
       "0.12": test/pck_0.12, Mean: test/pck}
    rows:
      - &cpm
        name: CPM
        stages: [cpm, test-cpm]
        published: {"0.04": 56.76, "0.06": 74.66, "0.08": 82.50, "0.10": 86.67, "0.12": 89.45, Mean: 78.01}
      - name: LDM-6
        stages: [ldm, test-nsrm]
        published: {"0.04": 59.51, "0.06": 76.19, "0.08": 83.77, "0.10": 87.83, "0.12": 90.27, Mean: 79.51}
      - &lpm
        name: LPM-6
        stages: [lpm, test-nsrm]
        published: {"0.04": 60.71, "0.06": 77.60, "0.08": 84.93, "0.10": 88.76, "0.12": 91.10, Mean: 80.62}
      - &six
        name: Six plain stages
        stages: [plain-6, test]
        published: {"0.04": 62.09, "0.06": 78.82, "0.08": 85.64, "0.10": 90.27, "0.12": 92.42, Mean: 81.85}
      - &control {name: "Control: four plain stages", stages: [plain-4, test]}
      - &ours
        name: DPN
        stages: [dpn, test]
        published: {"0.04": 67.19, "0.06": 82.81, "0.08": 89.27, "0.10": 92.63, "0.12": 94.48, Mean: 85.30}
      - &tuned {name: Tuned, stages: [tuned, test]}
    quoted: {OCPM's mean: 82.94}
  - name: "3"
    caption: Size, as counted
    columns: {Parameters (M): test/parameters_m, Multiply-accumulates (G): test/gmacs}
    rows:
      - {<<: *cpm, published: {Parameters (M): 36.80, Multiply-accumulates (G): 103.23}}
      - {<<: *lpm, published: {}}
      - {<<: *six, published: {}}
      - *control
      - {<<: *ours, published: {Parameters (M): 8.55, Multiply-accumulates (G): 16.38}}
      - *tuned
    quoted: {OCPM's parameters: 29.28, OCPM's multiply-accumulates: 80.53}

claims:
  - says: DPN beats CPM
    table: "2"
    column: Mean
    lower: CPM
    higher: DPN
  - says: DPN beats NSRM
    table: "2"
    column: Mean
    lower: LPM-6
    higher: DPN
  - says: Four deformable stages beat six plain ones
    table: "2"
    column: Mean
    lower: Six plain stages
    higher: DPN
  - says: The gain comes from deformable convolutions (our control)
    table: "2"
    column: Mean
    lower: "Control: four plain stages"
    higher: DPN
