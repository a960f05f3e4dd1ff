# For `handlab test`: both branches on NYU's three test views, over DSF's 11 joints.
model:
  class_path: handlab.methods.dsf.phase.DSFPhase
  init_args:
    weights: runs/dsf-finetune
data:
  class_path: datamodules.NYUDataModule
  init_args: {batch_size: 32, joints: 11}
trainer:
  default_root_dir: runs/dsf-test
