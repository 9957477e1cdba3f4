import numpy as np

import worldgen as wg

ROWS = 2100  # Two whole shards and a part of a third.


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def stamps(folder):
    """They change when a file is written again, even with the same bytes."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def flip_bit(file, position=None, bit=0):
    content = bytearray(file.read_bytes())
    content[len(content) // 2 if position is None else position] ^= 1 << bit
    file.write_bytes(content)


class Grey:
    """A renderer that counts its rows, and calls `hook` before each batch."""

    name = "grey"

    def __init__(self, version=1, hook=lambda: None):
        self.version, self.hook, self.rows = version, hook, 0
        self.inputs = {"shade": wg.RendererInput(range=(0, 1), default=0)}

    def render(self, inputs, words, out):
        self.hook()
        self.rows += len(words)
        out["image"][:] = (255 * inputs["shade"]).astype(np.uint8)[:, None, None, None]


def grey_world(renderer=None, top=1):
    spec = {"worldgen": 1, "name": "grey", "factors": {"shade": {"range": [0, top]}}}
    return wg.load(spec, size=8, renderer=renderer or Grey())


def objects(s3, prefix):
    """As `contents`, of the tests' bucket."""
    keys = [item["Key"] for item in s3.list_objects_v2(Bucket="data", Prefix=f"{prefix}/").get("Contents", ())]
    return {key[len(prefix) + 1 :]: s3.get_object(Bucket="data", Key=key)["Body"].read() for key in keys}


def files_of(found):
    return {name: content for name, content in found.items() if content is not False}
