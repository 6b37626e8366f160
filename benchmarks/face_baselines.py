"""The paper's learned features, and CCA. They serve only the comparison in face_table.py."""

import cv2
import numpy as np
import torch
from sklearn.decomposition import MiniBatchDictionaryLearning

from inkmatch.transform import PairWhitening
from inkmatch.transform.coding import unit_rows
from inkmatch.transform.paired import PairedTransformer

# The whole head, then eyes and brows, nose, and mouth and chin, as rows and columns.
REGIONS = (np.s_[:, :], np.s_[66:114, 30:138], np.s_[92:140, 54:114], np.s_[130:190, 44:124])


def pixels(faces, region=REGIONS[0], side=32):
    small = [cv2.resize(face[region], (side, side), interpolation=cv2.INTER_AREA) for face in faces]
    rows = np.array(small, np.float32).reshape(len(faces), -1)
    return unit_rows(rows - rows.mean(axis=1, keepdims=True))


def dictionary(faces, subjects):
    """Equations 1 and 6: 256 atoms, and 32 of them a face by orthogonal matching pursuit."""
    model = MiniBatchDictionaryLearning(
        256,
        alpha=0.05,
        max_iter=2,
        transform_algorithm="omp",
        transform_n_nonzero_coefs=32,
        random_state=0,
    ).fit(pixels(faces))
    return lambda faces: model.transform(pixels(faces))


def class_sparse_encoder(faces, subjects):
    """L-CSSE: an autoencoder for each region, in which one subject's codes share a support."""
    torch.manual_seed(0)
    labels = torch.from_numpy(np.unique(subjects, return_inverse=True)[1])
    encoders = [_autoencoder(torch.from_numpy(pixels(faces, each)), labels) for each in REGIONS]

    @torch.no_grad()
    def encode(faces):
        views = (torch.from_numpy(pixels(faces, each)) for each in REGIONS)
        return torch.hstack([f(view) for f, view in zip(encoders, views, strict=True)]).numpy()

    return encode


def _autoencoder(rows, labels, width=128, weight=0.02, epochs=12):
    scale = rows.shape[1] ** 0.5
    encoder, decoder = torch.nn.Linear(rows.shape[1], width), torch.nn.Linear(width, rows.shape[1])
    optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 2e-3)
    for _ in range(epochs):
        for chosen in torch.randperm(int(labels.max()) + 1).split(48):
            batch = torch.isin(labels, chosen)
            codes = torch.tanh(encoder(rows[batch] * scale) / 4)
            subject = labels[batch].unique(return_inverse=True)[1]
            squares = torch.zeros(len(chosen), width).index_add(0, subject, codes**2)
            # The l2,1 norm: l2 over a subject's faces, l1 over the units.
            sparsity = (squares + 1e-6).sqrt().sum() / codes.numel()
            loss = (decoder(codes) - rows[batch] * scale).square().mean() + weight * sparsity
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return lambda rows: torch.tanh(encoder(rows * scale) / 4)


class CrossAxes(PairedTransformer):
    """The singular vectors of the views' cross-covariance: PLS, or with `whiten` CCA."""

    def __init__(self, n_components=100, whiten=False):
        self.n_components = n_components
        self.whiten = whiten

    def fit(self, X, y):
        self.means_ = X.mean(axis=0), y.mean(axis=0)
        first, second = (
            PairWhitening().fit(view, view).components_.T if self.whiten else np.eye(view.shape[1])
            for view in (X, y)
        )
        cross = first.T @ ((X - self.means_[0]).T @ (y - self.means_[1])) @ second
        left, _, right = np.linalg.svd(cross)
        self.axes_ = first @ left[:, : self.n_components], second @ right[: self.n_components].T
        return self

    def transform_x(self, X):
        return (X - self.means_[0]) @ self.axes_[0]

    def transform_y(self, y):
        return (y - self.means_[1]) @ self.axes_[1]
