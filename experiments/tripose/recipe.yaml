title: "TriPose-Net: 3D body pose from three views with no 3D labels"
citation: TriPose-Net, PLOS ONE, 2024, doi 10.1371/journal.pone.0310831.

paper: {ranges: standard}
scales:
  paper: {seeds: 3}
  laptop: {}
  smoke:
    simulate:
      mpii: {frames: 8, test_frames: 3}
      humaneva: {frames: 2, test_frames: 2}
    set:
      label-estimated: {model.lifting.cameras: known}  # no camera can be placed by an untrained network's detections

stages:
  2d: &2d {config: pretrain.yaml, data: mpii, hand_model: false}
  2d-no-sk: {<<: *2d, set: &no-sk {model.network.sk1: false, model.network.sk2: false}}
  2d-sk1: {<<: *2d, set: {model.network.sk2: false}}
  resnet18: {<<: *2d, set: {<<: *no-sk, model.network.backbone: resnet18}}
  resnet50: {<<: *2d, set: {<<: *no-sk, model.network.backbone: resnet50}}
  resnet101: {<<: *2d, set: {<<: *no-sk, model.network.backbone: resnet101}}
  vgg16: {<<: *2d, set: {<<: *no-sk, model.network.backbone: vgg16}}
  mobilenet: {<<: *2d, set: {<<: *no-sk, model.network.backbone: mobilenetv2_100}}
  label: &label {config: label.yaml, verb: test, data: humaneva, hand_model: false}
  label-estimated: {<<: *label, set: {model.lifting.cameras: estimated}}
  supervised: &3d {config: train.yaml, data: humaneva, hand_model: false}
  weak: {<<: *3d, uses: {data.labels: [2d, label]}}
  weak-estimated: {<<: *3d, uses: {data.labels: [2d, label-estimated]}}
  # These start from ImageNet, and not from their teacher.
  baseline: {<<: *3d, set: {<<: *no-sk, model.weights: null}, uses: {data.labels: [2d-no-sk, label]}}
  sk1: {<<: *3d, set: {model.network.sk2: false, model.weights: null}, uses: {data.labels: [2d-sk1, label]}}
  sk2: {<<: *3d, set: {model.weights: null}, uses: {data.labels: [2d, label]}}
  test: {<<: *label, config: test.yaml}
  test-2d: {<<: *2d, config: test-2d.yaml, verb: test}

tables:
  - name: "2"
    caption: >-
      MPJPE (mm) on HumanEva-I. The paper does not name its alignment, and those that it compares itself with use
      Procrustes'. Estimated cameras are our row
    columns: &errors
      Root-relative: test/mpjpe_mm
      Scale-aligned: test/n_mpjpe_mm
      Procrustes: test/pa_mpjpe_mm
      Mean pose: test/mean_pose_mm
    rows:
      - &supervised {name: Fully supervised, stages: [2d, supervised, test], published: {Procrustes: 29.9}}
      - &weak {name: Weakly supervised, stages: [2d, weak, test], published: {Procrustes: 47.6}}
      - {name: Estimated cameras, stages: [2d, weak-estimated, test]}
    quoted: {Pavlakos et al.: 18.3}
  - name: "3"
    caption: Procrustes-aligned MPJPE (mm) by subject and action
    columns:
      S1 Walking: test/pa_mpjpe_mm_S1_Walking
      S2 Walking: test/pa_mpjpe_mm_S2_Walking
      S3 Walking: test/pa_mpjpe_mm_S3_Walking
      S1 Jog: test/pa_mpjpe_mm_S1_Jog
      S2 Jog: test/pa_mpjpe_mm_S2_Jog
      S3 Jog: test/pa_mpjpe_mm_S3_Jog
    rows:
      - {<<: *supervised, published: {}}
      - {<<: *weak, published: {}}
  - name: "4"
    caption: Backbones, by PCKh (%) on MPII's validation list
    columns: {PCKh: test/pck, Parameters (M): test/parameters_m}
    rows:
      - {name: ResNet-18, stages: [resnet18, test-2d]}
      - {name: ResNet-50, stages: [resnet50, test-2d], published: {PCKh: 85}}
      - {name: ResNet-101, stages: [resnet101, test-2d]}
      - {name: VGG-16, stages: [vgg16, test-2d]}
      - {name: MobileNetV2, stages: [mobilenet, test-2d]}
      - {name: With SK units, stages: [2d, test-2d]}
  - name: "5"
    caption: What each part adds to the weakly supervised network, MPJPE (mm)
    columns: *errors
    rows:
      - {name: Baseline, stages: [baseline, test], published: {Procrustes: 78.7}}
      - {name: + SK1, stages: [sk1, test], published: {Procrustes: 65.9}}
      - {name: + SK2, stages: [sk2, test], published: {Procrustes: 61.1}}
      - {<<: *weak, name: + Weight sharing}

claims:
  - says: The first selective-kernel unit lowers the error
    table: "5"
    column: Procrustes
    lower: + SK1
    higher: Baseline
  - says: The second lowers it further
    table: "5"
    column: Procrustes
    lower: + SK2
    higher: + SK1
  - says: Sharing weights with the 2D network lowers it further
    table: "5"
    column: Procrustes
    lower: + Weight sharing
    higher: + SK2
