"""Questions, their answers and the people behind them, from linked messages."""
