# As many further steps as finetune.yaml takes on NYU, on rendered hands alone.
model:
  class_path: handlab.methods.dsf.pretrain.DSFPretrain
  init_args:
    weights: runs/dsf-pretrain
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {batch_size: 32, samples_per_epoch: 72736}
trainer:
  default_root_dir: runs/dsf-control
  max_epochs: 15
