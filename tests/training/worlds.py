import yaml

import worldgen as wg
from tests.helpers import ROOT

_CLASSES = {"shapes3d-confounded": "scale > 1", "mixing": "source1 > 0"}


def with_a_class(scene, size=None):
    """Both scenes have a discrete confounder, so with an outcome they suit every model."""
    spec = yaml.safe_load((ROOT / "scenes" / f"{scene}.yaml").read_text())
    return wg.load(spec | {"outcomes": {"large": {"levels": [0, 1], "is": _CLASSES[scene]}}}, size=size)
