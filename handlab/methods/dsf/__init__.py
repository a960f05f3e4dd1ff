"""DSF: a dual-branch, self-boosting framework for self-supervised 3D hands (Ren et al., 2022)."""
