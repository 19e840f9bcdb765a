"""Numba solvers that start each problem from the solution of the last."""
