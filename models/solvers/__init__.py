"""The methods that minimise the objective. `plan` says which one a problem gets."""
