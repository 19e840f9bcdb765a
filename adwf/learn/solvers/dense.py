"""Products and updates on the leading corner of an array, which BLAS through Numba could only copy."""

import numpy as np

from adwf.compiling import compiled

# Sums may be reordered so that they vectorise; infinities and NaN keep their meaning.
kernel = compiled(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


@kernel
def combine_rows(
    matrix: np.ndarray, rows: np.ndarray, factors: np.ndarray, count: int, width: int, out: np.ndarray
) -> None:
    """out[:width] = factors[:count] @ matrix[rows[:count], :width]"""
    for j in range(width):
        out[j] = 0.0
    whole = count - count % 4
    for k in range(0, whole, 4):
        a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        p, q, r, s = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
        for j in range(width):
            out[j] += p * matrix[a, j] + q * matrix[b, j] + r * matrix[c, j] + s * matrix[d, j]
    for k in range(whole, count):
        a, p = rows[k], factors[k]
        for j in range(width):
            out[j] += p * matrix[a, j]


@kernel
def dot_rows(matrix: np.ndarray, vector: np.ndarray, count: int, width: int, out: np.ndarray) -> None:
    """out[:count] = matrix[:count, :width] @ vector[:width]"""
    whole = count - count % 4
    for k in range(0, whole, 4):
        p = q = r = s = 0.0
        for j in range(width):
            p += matrix[k, j] * vector[j]
            q += matrix[k + 1, j] * vector[j]
            r += matrix[k + 2, j] * vector[j]
            s += matrix[k + 3, j] * vector[j]
        out[k], out[k + 1], out[k + 2], out[k + 3] = p, q, r, s
    for k in range(whole, count):
        p = 0.0
        for j in range(width):
            p += matrix[k, j] * vector[j]
        out[k] = p


@kernel
def dot(a: np.ndarray, b: np.ndarray, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += a[j] * b[j]
    return total


@kernel
def add_outer(matrix: np.ndarray, vector: np.ndarray, factor: float, size: int) -> None:
    """matrix[:size, :size] += factor * outer(vector, vector)"""
    for k in range(size):
        p = factor * vector[k]
        for j in range(size):
            matrix[k, j] += p * vector[j]


@kernel
def move_last(matrix: np.ndarray, last: int, index: int) -> None:
    """Write row and column `last` of a symmetric matrix over row and column `index`."""
    for j in range(last + 1):
        matrix[index, j] = matrix[last, j]
    for j in range(last):
        matrix[j, index] = matrix[j, last]


@kernel
def delete_from_inverse(inverse: np.ndarray, size: int, index: int, work: np.ndarray) -> None:
    """Make `inverse` that of its symmetric matrix less one row and column. The last row takes its place."""
    last = size - 1
    pivot = inverse[index, index]
    for j in range(size):
        work[j] = inverse[index, j]
    move_last(inverse, last, index)
    work[index] = work[last]
    add_outer(inverse, work, -1.0 / pivot, last)
