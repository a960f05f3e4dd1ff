model:
  class_path: handlab.methods.dsf.phase.DSFPhase
  init_args:
    synthesis: {poses: 16}
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {held_out: 4}
