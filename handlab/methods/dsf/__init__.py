"""DSF: a dual-branch, self-boosting framework for self-supervised 3D hands (Ren et al., 2022)."""

from handlab.methods.dsf import translator as translator  # so that its weights are known
