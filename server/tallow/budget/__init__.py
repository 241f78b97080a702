"""Usage, weights and caps as pure values."""
