"""What the training of all models shares: settings, splits, the loop, caches and export."""
