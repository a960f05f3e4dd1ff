title: "NSRM and improved NSRM: 2D hand keypoints guided by limb masks"
citation: >-
  Hand pose estimation based on improved NSRM network, 2023, with Chen et al., Nonparametric Structure Regularization
  Machine for 2D Hand Pose Estimation, WACV 2020. Published figures are as the DPN paper (VISAPP 2024) lists them.
stand_ins: [keypoints]

scales:
  paper: {seeds: 3}
  laptop:
    set:
      wide: {model.network.width: 64}
  smoke:
    simulate:
      panoptic: {frames: 25}
    set:
      wide: {model.network.width: 16}

stages:
  cpm: &cpm {config: cpm.yaml, data: panoptic, hand_model: false}
  ldm-g1: {<<: *cpm, config: nsrm.yaml, set: {model.network.mask: ldm, model.network.groups: g1}}
  ldm: {<<: *cpm, config: nsrm.yaml, set: {model.network.mask: ldm}}
  lpm-g1: {<<: *cpm, config: nsrm.yaml, set: {model.network.groups: g1}}
  lpm: {<<: *cpm, config: nsrm.yaml}
  improved: {<<: *cpm, config: improved.yaml}
  no-attention: {<<: *cpm, config: improved.yaml, set: {model.network.trunk: hrnet}}
  wide: {<<: *cpm, config: improved.yaml, set: {model.network.width: 128}}
  test: &test {config: test.yaml, verb: test, data: panoptic, hand_model: false}
  test-cpm: {<<: *test, config: test-cpm.yaml}

tables:
  - name: "1"
    caption: PCK (%) at each share of the hand's tight box. The two controls are ours
    columns:
      {"0.04": test/pck_0.04, "0.06": test/pck_0.06, "0.08": test/pck_0.08, "0.10": test/pck_0.10,
       "0.12": test/pck_0.12, Mean: test/pck}
    rows:
      - &baseline
        name: CPM
        stages: [cpm, test-cpm]
        published: {"0.04": 56.76, "0.06": 74.66, "0.08": 82.50, "0.10": 86.67, "0.12": 89.45, Mean: 78.01}
      - {name: LDM G1, stages: [ldm-g1, test]}
      - name: LDM G1_6
        stages: [ldm, test]
        published: {"0.04": 59.51, "0.06": 76.19, "0.08": 83.77, "0.10": 87.83, "0.12": 90.27, Mean: 79.51}
      - {name: LPM G1, stages: [lpm-g1, test]}
      - &original
        name: LPM G1_6
        stages: [lpm, test]
        published: {"0.04": 60.71, "0.06": 77.60, "0.08": 84.93, "0.10": 88.76, "0.12": 91.10, Mean: 80.62}
      - &improved {name: Improved, stages: [improved, test]}
      - {name: "Control: no attention", stages: [no-attention, test]}
      - &wide {name: "Control: wide stages", stages: [wide, test]}
    quoted: {Improved's gain over NSRM at 0.04: 6.95, Improved's gain in the mean: 2.71}
  - name: A
    caption: Size, as counted
    columns: {Parameters (M): test/parameters_m, Multiply-accumulates (G): test/gmacs}
    rows:
      - {<<: *baseline, published: {Parameters (M): 36.80, Multiply-accumulates (G): 103.23}}
      - {<<: *original, published: {}}
      - *improved
      - *wide

claims:
  - says: Limb masks improve on CPM
    table: "1"
    column: Mean
    lower: CPM
    higher: LPM G1_6
  - says: Probabilistic masks beat deterministic ones
    table: "1"
    column: Mean
    lower: LDM G1_6
    higher: LPM G1_6
  - says: The improved NSRM beats NSRM
    table: "1"
    column: Mean
    lower: LPM G1_6
    higher: Improved
  - says: Attention helps (our control)
    table: "1"
    column: Mean
    lower: "Control: no attention"
    higher: Improved
