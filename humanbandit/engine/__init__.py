"""The compiled core: dual numbers, the state that holds them, and the one trial loop."""
