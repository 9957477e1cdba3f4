"""See each scene from two cameras, with a caption for each view. It saves the pairs in two-cameras.zarr."""

import worldgen as wg

spec = {
    "worldgen": 1,
    "name": "two-cameras",
    "factors": {
        "shape": {"labels": ["cube", "sphere", "cone"]},
        "paint": {"labels": ["red", "green", "blue"]},
        "scale": {"range": [0.75, 1.25]},
    },
    "noise": {"side": {"labels": ["left", "right"]}, "light_azimuth": {"range": [-30, 30], "unit": "degree"}},
    "caption": ["a {paint} {shape}, seen from the {side}", "from the {side}: a {shape} of size {scale:.1f}"],
    "render": {
        "inputs": {
            "object_hue": "pick(paint, red=0, green=1/3, blue=2/3)",
            "camera_azimuth": "pick(side, left=-25, right=25)",
        }
    },
}
world = wg.load(spec)
data = world.views(1000, do=[{"side": "left"}, {"side": "right"}])
data.save("two-cameras.zarr", overwrite=True)

for left, right in world.captions(data[:3]):
    print(left, "|", right)
