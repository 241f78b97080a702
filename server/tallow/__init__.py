"""Run coding agents unattended under token budgets."""
