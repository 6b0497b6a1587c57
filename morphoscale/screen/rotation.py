"""An exact test of a difference in many columns, which needs no more wells than a t test.

Stack a treatment's standardised difference z on the residuals. Without an effect, z is one more
row of noise, and normal noise looks the same however its rows are rotated into each other
(Langsrud 2005). That holds whatever the columns' covariance, so it need not be estimated.

The statistic is z' (T + ridge)^-1 z, where T is the scatter of all rows, z included. T is blind to
which row is z, and its inverse plays down the directions in which wells differ anyway. Under
rotation the statistic is a ratio of quadratic forms, whose tail is an integral: nothing is drawn.
"""

import numpy as np

from morphoscale.arrays import Floats

ROUNDING = 1e-6
"""A squared difference below this is rounding, in columns whose noise is about 1."""

_BATCH = 64
# Half a hyperbola. Leaning it to the right damps the oscillation that many dimensions bring.
_NODES, _LEAN = np.arange(0.1, 12, 0.2), 0.4
_PATH = _LEAN * (np.cosh(_NODES) - 1) + 1j * np.sinh(_NODES)
_PATH_STEPS = 0.2 * (_LEAN * np.sinh(_NODES) + 1j * np.cosh(_NODES))


def rotation_p(differences: Floats, residuals: Floats, df: int) -> Floats:
    """A p-value for each row of `differences`, against `residuals` that have `df` freedoms.

    The columns should be in units that make their noise about alike.
    """
    noise = _compress(residuals, df)
    p = [
        _test(batch, noise, df)
        for batch in np.split(differences, range(_BATCH, len(differences), _BATCH))
    ]
    return np.where(np.sum(differences**2, axis=1) < ROUNDING, 1, np.concatenate(p))


def residual_p(residuals: Floats, leverage: Floats, df: int) -> Floats:
    """The p-value that each well would get if it were a treatment of its own."""
    _, singular, axes = np.linalg.svd(_compress(residuals, df), full_matrices=False)
    ridge = _ridge(np.sum(residuals**2, axis=0), df)
    statistic = (residuals @ axes.T) ** 2 @ (1 / (singular**2 + ridge)) / (1 - leverage)
    shares = np.tile(singular**2 / (singular**2 + ridge), (len(residuals), 1))
    return sphere_tail(shares, df, statistic)


def sphere_tail(shares: Floats, dimensions: int, level: Floats) -> Floats:
    """P(sum of shares * u**2 >= level) for u uniform on a sphere, for each row of `shares`.

    Shares that are left out, up to `dimensions`, are 0. This is P(sum of a * chi2 >= 0) for
    a = shares - level, by inverting the moment generating function along a path through its
    saddle point. There the integrand is smooth, so tiny p-values keep their relative accuracy.
    """
    a = np.column_stack([shares - level[:, None], -level])
    halves = np.append(np.ones(shares.shape[1]), dimensions - shares.shape[1]) / 2
    a /= a[:, halves > 0].max(axis=1, keepdims=True).clip(min=1e-12)
    low, high = np.zeros(len(a)), np.full(len(a), 0.5)
    for _ in range(12):
        saddle = (low + high) / 2
        b = 2 * a / (1 - 2 * a * saddle[:, None])
        is_past = b @ halves > 1 / saddle
        low, high = np.where(is_past, low, saddle), np.where(is_past, saddle, high)
    width = 1 / np.sqrt(b**2 @ halves + saddle**-2)
    offset = width[:, None] * _PATH
    factors = 1 - offset[..., None] * b[:, None]
    at_saddle = np.log1p(-2 * a * saddle[:, None]) @ halves
    log_mgf = (
        -at_saddle[:, None] - np.log(np.abs(factors)) @ halves - 1j * (np.angle(factors) @ halves)
    )
    p: Floats = (np.exp(log_mgf) / (saddle[:, None] + offset) @ _PATH_STEPS).imag * width / np.pi
    return p.clip(np.finfo(float).tiny, 1)


def _test(differences: Floats, noise: Floats, df: int) -> Floats:
    # T has the eigenvalues of the rows' Gram matrix, which is the smaller of the two.
    gram = np.empty((len(differences), len(noise) + 1, len(noise) + 1))
    gram[:, 0, 0] = np.sum(differences**2, axis=1)
    gram[:, 1:, 0] = gram[:, 0, 1:] = differences @ noise.T
    gram[:, 1:, 1:] = noise @ noise.T
    eigenvalues, vectors = np.linalg.eigh(gram)
    ridge = _ridge(differences**2 + np.sum(noise**2, axis=0), df + 1)
    shares = eigenvalues.clip(min=0) / (eigenvalues.clip(min=0) + ridge[:, None])
    return sphere_tail(shares, df + 1, np.sum(shares * vectors[:, 0] ** 2, axis=1))


def _ridge(squares: Floats, rows: int) -> Floats:
    """As much as a row of uncorrelated noise for each column would add to T."""
    typical = np.median(squares, axis=-1) / rows
    return np.asarray(squares.shape[-1] * np.maximum(typical, ROUNDING))


def _compress(residuals: Floats, df: int) -> Floats:
    """The same scatter in no more rows than it has freedoms or columns."""
    _, singular, axes = np.linalg.svd(residuals, full_matrices=False)
    return np.asarray(singular[:df, None] * axes[:df])
