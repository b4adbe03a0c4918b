"""Every source of hyperparameters, and their table."""
