model:
  class_path: handlab.methods.dsf.pretrain.DSFPretrain
  init_args:
    network: {crop_size: 32, stem_width: 4, widths: [4, 8], blocks: [1, 1], decoder_widths: [8]}
    synthesis: {poses: 16}
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {batch_size: 4, samples_per_epoch: 8, held_out: 4}
trainer: {max_epochs: 1, enable_checkpointing: false, precision: 32-true}
