# What each config takes in place of NYU's cube. The paper gives none, so these are the usual ones.
icvl:
  generator.yaml: &icvl {data.class_path: datamodules.ICVLDataModule, data.cube_mm: 250}
  joint.yaml: *icvl
  resnet-hand.yaml: *icvl
  test.yaml: *icvl
msra:
  generator.yaml: &msra {data.class_path: datamodules.MSRADataModule, data.cube_mm: 200}
  joint.yaml: *msra
  resnet-hand.yaml: *msra
  test.yaml: *msra
