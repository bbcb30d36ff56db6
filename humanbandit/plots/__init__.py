"""Figures. They take and return matplotlib axes, and change no global style."""
