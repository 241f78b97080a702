"""Usage, dollars, caps and forecasts as pure values."""
