"""Hierarchical fits, in which participants' parameters come from a group distribution.

On the unconstrained scale, participant i's parameters in each condition are

    z = X·β + Z·b_i        b_i ~ N(0, L·Lᵀ)

`hierarchy` builds that from formulas and priors. `laplace` approximates its posterior, `sampler`
draws from it exactly, and `pymc` writes it for PyMC.
"""
