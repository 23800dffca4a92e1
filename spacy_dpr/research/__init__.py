"""The experiments and analyses of Yang et al. (2020)."""
