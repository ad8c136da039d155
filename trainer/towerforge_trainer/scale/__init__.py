"""Training in several processes: data parallelism, and populations."""
