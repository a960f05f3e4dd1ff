title: Depth hand images from a GAN with style transfer
citation: >-
  Synthesizing Depth Hand Images with GANs and Style Transfer for Hand Pose Estimation, Sensors 19(13), 2919, 2019.

scales:
  paper: {seeds: 1}
  laptop: {seeds: 1}
  smoke:
    simulate:
      nyu: {frames: 16, test_frames: 5}
      icvl: {frames: 12, test_frames: 5}
      msra: {frames: 153}

stages:
  resnet-hand: {config: resnet-hand.yaml, data: nyu, hand_model: false}
  generator: {config: generator.yaml, data: nyu, hand_model: false}
  styled: &styled {config: joint.yaml, data: nyu, hand_model: false}
  gan: {<<: *styled, set: {model.style: false}}
  control: {<<: *styled, set: {model.style: false, model.synthetic: 0}}
  test: &test {config: test.yaml, verb: test, data: nyu, hand_model: false}
  test-beside-gan: {<<: *test, uses: {model.beside: [generator, gan]}}

tables:
  - name: 1
    caption: AJE (mm) on NYU's first view, 14 joints
    columns: &error {AJE: test/aje_mm}
    rows:
      - &nyu {name: This work, stages: [generator, styled, test-beside-gan], set: {data.test_views: 1}, published: {AJE: 11.40}}
    quoted:
      {DISCO: 20.7, DeepPrior: 19.8, Hand3D: 17.6, DeepModel: 17.04, JTSC: 16.8, Feedback: 16.2, Neverova et al.: 14.9,
       Lie-X: 14.5, 3DCNN: 14.1, Baek et al.: 14.1, REN-4x6x6: 13.39, REN-9x6x6: 12.69, DeepPrior++: 12.24, Pose-REN: 11.81}
  - name: 2
    caption: AJE (mm) on MSRA, 21 joints, over nine folds that each leave one subject out
    columns: *error
    rows:
      - &msra
        <<: *nyu
        data: msra
        folds: [0, 1, 2, 3, 4, 5, 6, 7, 8]
        set: {data.test_subject: $fold, data.cube_mm: 200}
        published: {AJE: 8.41}
    quoted:
      {HPR: 15.2, Cls-Guided: 13.7, MultiView: 13.2, Baek et al.: 12.5, CrossingNets: 12.2, REN-9x6x6: 9.7,
       DeepPrior++: 9.5, Pose-REN: 8.65}
  - name: 3
    caption: AJE (mm) on ICVL, 16 joints
    columns: *error
    rows:
      - &icvl {<<: *nyu, data: icvl, set: {data.cube_mm: 250}, published: {AJE: 6.45}}
    quoted:
      {LRF: 12.6, DeepModel: 11.56, Hand3D: 10.9, CDO: 10.5, DeepPrior: 10.4, CrossingNets: 10.2, DeepPrior++: 8.1,
       Baek et al.: 8.5, REN-4x6x6: 7.63, REN-9x6x6: 7.31, Pose-REN: 6.79}
  - name: 4
    caption: What each part adds, AJE (mm). The control is ours, a GAN whose images never train the regressor
    columns: *error
    rows:
      - {<<: *nyu, name: NYU ResNet-Hand, stages: &alone [resnet-hand, test], published: {AJE: 13.34}}
      - {<<: *nyu, name: NYU Control, stages: [generator, control, test], published: {}}
      - {<<: *nyu, name: NYU GAN, stages: &gan [generator, gan, test], published: {AJE: 12.89}}
      - {<<: *nyu, name: NYU GAN + Style Transfer}
      - {<<: *msra, name: MSRA ResNet-Hand, stages: *alone, published: {AJE: 9.41}}
      - {<<: *msra, name: MSRA GAN, stages: *gan, published: {AJE: 8.92}}
      - {<<: *msra, name: MSRA GAN + Style Transfer}
      - {<<: *icvl, name: ICVL ResNet-Hand, stages: *alone, published: {AJE: 7.66}}
      - {<<: *icvl, name: ICVL GAN, stages: *gan, published: {AJE: 6.83}}
      - {<<: *icvl, name: ICVL GAN + Style Transfer}

claims:
  - says: Generated images lower the error on NYU
    table: "4"
    column: AJE
    lower: NYU GAN
    higher: NYU ResNet-Hand
  - says: Style transfer lowers it further on NYU
    table: "4"
    column: AJE
    lower: NYU GAN + Style Transfer
    higher: NYU GAN
  - says: Generated images lower the error on MSRA
    table: "4"
    column: AJE
    lower: MSRA GAN
    higher: MSRA ResNet-Hand
  - says: Style transfer lowers it further on MSRA
    table: "4"
    column: AJE
    lower: MSRA GAN + Style Transfer
    higher: MSRA GAN
  - says: Generated images lower the error on ICVL
    table: "4"
    column: AJE
    lower: ICVL GAN
    higher: ICVL ResNet-Hand
  - says: Style transfer lowers it further on ICVL
    table: "4"
    column: AJE
    lower: ICVL GAN + Style Transfer
    higher: ICVL GAN
  - says: The gain comes from the images (our control)
    table: "4"
    column: AJE
    lower: NYU GAN
    higher: NYU Control
