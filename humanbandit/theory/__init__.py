"""Regret: what a strategy costs, and what theory allows it to cost."""
