"""Making ranking instances from messages, as Ji et al. do (section 2.2)."""
