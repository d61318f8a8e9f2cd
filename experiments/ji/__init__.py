"""The experiments of Ji et al., on our stand-ins for their data."""
