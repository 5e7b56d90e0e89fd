"""Dynamic Gaussian embeddings of authors (Gourru et al., 2022), and the baselines they are compared with."""

lazy from dgea.estimators import KDGEA, RDGEA
lazy from dgea.kalman.smoothing import kalman_smooth
lazy from dgea.recurrent.module import RDGEAModule

__all__ = ["KDGEA", "RDGEA", "RDGEAModule", "kalman_smooth"]
