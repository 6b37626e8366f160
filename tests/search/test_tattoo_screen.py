"""The quick look, on made-up features whose likeness is known."""

import numpy as np
import pytest

from inkmatch.marks import CODE_BITS, Box
from inkmatch.search.tattoo_screen import promise
from inkmatch.vision.keypoints import KEYPOINT
from inkmatch.vision.network import Description
from inkmatch.vision.patches import Grid
from inkmatch.vision.tattoo_features import LOCAL_WIDTH, Glances, TattooFeatures

LATENT = np.random.default_rng(0).normal(size=CODE_BITS)


def patches(seed, rows=12, columns=16):
    return np.random.default_rng(seed).normal(size=(rows, columns, LOCAL_WIDTH)) / 8


def stored(local, latent=LATENT, ink=9.0, keypoints=0):
    rows = local.reshape(-1, LOCAL_WIDTH)
    described = Description(latent, rows, np.full(len(rows), ink))
    found = np.ones(keypoints, KEYPOINT)
    return bytes(TattooFeatures.of(Box(0, 0, 9, 9), Grid(*local.shape[:2]), described, found))


def promised(looks, marks):
    return promise(Glances.at(looks), Glances.at(marks))


def test_the_arrangement_counts_however_it_is_turned():
    ours = patches(1)
    shuffled = np.random.default_rng(0).permutation(ours.reshape(192, -1)).reshape(ours.shape)
    marks = map(stored, [ours, np.rot90(ours), ours[:, ::-1], ours[:6], shuffled, patches(2)])
    same, turned, mirrored, half, jumbled, other = promised([stored(ours)], list(marks))
    assert same == turned == mirrored > half > max(jumbled, other) + 0.1


def test_patches_without_ink_leave_only_the_cosine():
    latent = np.random.default_rng(1).normal(size=CODE_BITS) + LATENT
    cosine = latent @ LATENT / np.linalg.norm(latent) / np.linalg.norm(LATENT)
    bare = stored(patches(1), latent, ink=-9.0)
    assert promised([stored(patches(1))], [bare]) == pytest.approx([cosine], abs=0.005)


def test_a_mark_is_judged_alone_by_the_best_look():
    looks = [stored(patches(1)), stored(patches(2, 8, 8))]
    marks = [stored(patches(2, 8, 8), keypoints=n) for n in (0, 200)] + [stored(patches(1))]
    alone = [[promised([look], [mark])[0] for look in looks] for mark in marks]
    assert np.argmax(alone, 1).tolist() == [1, 1, 0]
    assert promised(looks, marks).tolist() == np.max(alone, 1).tolist()
