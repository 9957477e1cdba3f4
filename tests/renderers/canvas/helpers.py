import worldgen as wg


def canvas(inputs, size=64, factors=None, assets=None, layers=("mask", "boxes")):
    render = {"renderer": "canvas", "size": size, "layers": list(layers), "inputs": inputs}
    factors = factors or {"pixel_noise": {"levels": [0]}}
    return wg.load({"worldgen": 1, "factors": factors, "assets": assets, "render": render})


def drawn(inputs, size=64, assets=None):
    """The one row of a scene whose inputs are constants."""
    return canvas(inputs, size, assets=assets).samples(1)[0]


def coverage(size=64, **thing):
    return drawn({"object1": thing}, size)["image"][..., 0] / 255


def points(*pairs):
    return {f"{axis}{i}": value for i, pair in enumerate(pairs, 1) for axis, value in zip("xy", pair, strict=True)}
