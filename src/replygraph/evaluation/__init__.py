"""Scoring a model against labels: reading them, the metrics, significance, and the report."""
