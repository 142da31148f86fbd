"""A seeded matrix of training runs whose right assessments are known in advance."""
