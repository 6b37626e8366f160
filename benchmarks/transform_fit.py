"""Fitting a two-layer DeepTransformer, against the paper's equations typed into NumPy.

Both start from the same point and take the same steps, so they must reach the same cost.

    python benchmarks/transform_fit.py [--pairs 1938] [--width 600] [--iterations 10]
"""

import argparse
from functools import partial

import numpy as np
from timing import MACHINE, in_turns

from inkmatch.transform import DeepTransformer


def threshold(A, tau):
    Z = A.copy()
    np.put_along_axis(Z, np.argsort(np.abs(A), axis=0)[:-tau], 0, axis=0)
    return Z


def transform(X, Z, lam, eps):
    L_inv = np.linalg.inv(np.linalg.cholesky(X @ X.T + lam * eps * np.eye(len(X))))
    Q, S, Rt = np.linalg.svd(L_inv @ X @ Z.T)
    return 0.5 * (Rt.T * (S + np.sqrt(S**2 + 2 * lam))) @ Q.T @ L_inv


def layer_cost(T, X, Z, lam, eps):
    return np.sum((T @ X - Z) ** 2) + lam * (eps * np.sum(T**2) - np.linalg.slogdet(T)[1])


def transcription(X1, X2, tau, lam, eps, mu, iterations):
    """Equations 15 and 16, with samples in columns. Returns the last cost of each stage."""
    Z1, Z2 = threshold(X1, tau), threshold(X2, tau)
    for _ in range(iterations):
        T1, T2 = transform(X1, Z1, lam, eps), transform(X2, Z2, lam, eps)
        Z1, Z2 = threshold(T1 @ X1, tau), threshold(T2 @ X2, tau)
        first = layer_cost(T1, X1, Z1, lam, eps) + layer_cost(T2, X2, Z2, lam, eps)
    X1, X2 = Z1, Z2
    M = np.linalg.lstsq(Z1.T, Z2.T)[0].T
    for _ in range(iterations):
        T1, T2 = transform(X1, Z1, lam, eps), transform(X2, Z2, lam, eps)
        step = 1 / (1 + mu * np.linalg.norm(M, 2) ** 2)
        Z1 = threshold(Z1 + step * (T1 @ X1 - Z1 + mu * M.T @ (Z2 - M @ Z1)), tau)
        Z2 = threshold((T2 @ X2 + mu * M @ Z1) / (1 + mu), tau)
        M = np.linalg.lstsq(Z1.T, Z2.T)[0].T
        second = layer_cost(T1, X1, Z1, lam, eps) + layer_cost(T2, X2, Z2, lam, eps)
        second += mu * np.sum((Z2 - M @ Z1) ** 2)
    return first, second


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"pairs": 1938, "width": 600, "iterations": 10, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    n, iterations, tau = options.pairs, options.iterations, options.width // 2
    random = np.random.default_rng(0)
    x, y = random.normal(size=(n, options.width)) + random.normal(size=(2, n, options.width))

    def direct():
        return transcription(x.T.copy(), y.T.copy(), tau, n, 0.5, 1.0, iterations)[1] / n

    def ours(dtype):
        model = DeepTransformer(2, sparsity=tau, max_iter=iterations, tol=0)
        return model.fit(x.astype(dtype), y.astype(dtype)).costs_[1][-1]

    runs = {
        "NumPy transcription": direct,
        "inkmatch, float64": partial(ours, np.float64),
        "inkmatch, float32": partial(ours, np.float32),
    }
    costs = {}
    timings = in_turns(
        {name: lambda name=name: costs.update({name: runs[name]()}) for name in runs},
        options.rounds,
    )
    peer = timings["NumPy transcription"]
    print(f"{MACHINE}\n| fit | seconds | speed | by CPU time | final cost |\n|---|---|---|---|---|")
    for name, own in timings.items():
        ratios = f"{peer.wall / own.wall:.2f}x | {peer.cpu / own.cpu:.2f}x"
        print(f"| {name} | {own.wall:.2f} | {ratios} | {costs[name]:.5f} |")


if __name__ == "__main__":
    main()
