"""Labels, metrics and significance."""
