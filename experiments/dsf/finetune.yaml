# The paper's self-supervised fine-tuning on NYU's unlabelled training frames (Synth-SelfSup).
model:
  class_path: handlab.methods.dsf.finetune.DSFFinetune
  init_args:
    weights: runs/dsf-pretrain
data:
  class_path: datamodules.NYUDataModule
  init_args: {batch_size: 32, joints: 11}
trainer:
  default_root_dir: runs/dsf-finetune
  max_epochs: 15
