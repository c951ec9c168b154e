"""Checks that a result is not owed to batch, covariates or faults in the data."""
