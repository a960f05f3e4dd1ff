title: Finding hands in whole depth frames
citation: The method is handlab's own, and has no paper. It trains and is scored on rendered scenes, so it needs no data.

scales:
  paper: {}
  laptop: {}
  smoke: {}

stages:
  detector: {config: detector.yaml, hand_model: false}
  test: {config: test.yaml, verb: test, hand_model: false}
  pose: {config: pose.yaml, hand_model: false, uses: {model.detector: [detector]}}
  test-pose: {config: test-pose.yaml, verb: test, hand_model: false, uses: {model.detector: [detector]}}

tables:
  - name: "1"
    caption: Shares of the hands, and of the detector's false proposals, in held-out rendered scenes
    columns: {Hands accepted: test/accepted, False proposals accepted: test/false_accepted, Side right: test/side_right}
    rows:
      - &detector {name: Detector, stages: [detector, test]}
      - &pose {name: Pose network, stages: [pose, test-pose]}
  - name: "2"
    caption: Finding and cutting out hands
    columns: {Hands proposed: test/proposed, Mask IoU: test/mask_iou}
    rows: [*detector]
  - name: "3"
    caption: The pose of hands that were cut out
    columns: {Joint error (mm): test/scene_aje_mm}
    rows: [*pose]
