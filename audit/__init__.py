"""A fairness gate for vision-language models."""
