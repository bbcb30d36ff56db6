"""Fitters. They know no model: only packed arrays, parameter declarations and a kernel."""
