"""The parametric hand: the open hand or MANO, its skinning, and its parts and spheres."""
