"""K-DGEA: a random walk per author, smoothed by a Kalman filter and fitted by EM."""
