"""The bundled scenes beside frames that the data sets' own generators drew in Blender."""

import numpy as np
import pytest
from scipy.ndimage import binary_dilation

import worldgen as wg
from tests.helpers import reference_file

from .helpers import psnr


def causal3dident(frames):
    meshes = {name: reference_file(f"reference/meshes/{name}.obj") for name in ("teapot", "cow")}
    latents = dict(zip(frames["names"].tolist(), frames["latents"].T, strict=True))
    return wg.load("causal3dident", assets=meshes), {"shape": frames["shape"].tolist(), **latents}


def clevr(frames):
    return wg.load("clevr"), {name: frames[name].tolist() for name in frames.keys() - {"images", "masks"}}


@pytest.mark.parametrize(("scene", "least"), [(causal3dident, 42), (clevr, 41)])
def test_likeness(scene, least):
    frames = dict(np.load(reference_file(f"reference/{scene.__name__}_frames.npz")))
    world, values = scene(frames)
    drawn = world.render(values, layers=["mask"])
    objects = [binary_dilation(mask, iterations=2) for mask in frames["masks"]]
    rows = list(zip(drawn["image"], frames["images"], objects, strict=True))
    assert np.mean([psnr(ours, theirs) for ours, theirs, _ in rows]) > least
    assert np.mean([psnr(ours[near], theirs[near]) for ours, theirs, near in rows]) > 32
    assert np.sum(drawn["mask"] != frames["masks"]) < 0.005 * np.count_nonzero(frames["masks"])
