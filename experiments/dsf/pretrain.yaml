# The paper's pre-training, without the translator (Synth-MultiView). Unnamed settings are the paper's too.
model:
  class_path: handlab.methods.dsf.pretrain.DSFPretrain
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {batch_size: 32, samples_per_epoch: 413000}
trainer:
  default_root_dir: runs/dsf-pretrain
  max_epochs: 15
