model:
  init_args: {staging: {poses: 64}}
data:
  init_args: {held_out: 12}
