import argparse
import base64
import io
from urllib.parse import urlencode

import numpy as np
from PIL import Image

from worldgen.commands import explore
from worldgen.explorer.answers import answer
from worldgen.explorer.state import read_state

MARKUP = "<img src=x onerror=document.title='ran'>"


def subject_of(*arguments):
    explore.add_arguments(parser := argparse.ArgumentParser())
    return explore.subject_of(parser.parse_args(list(map(str, arguments))))


def ask(subject, part, fields=()):
    return answer(part, subject.now(), read_state(urlencode(fields)))


def pixels_of(address):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))


def images_of(tiles):
    """By row and view."""
    return np.array([[pixels_of(view["layers"][0][1]) for view in tile["views"]] for tile in tiles])


def run_python(code):
    exec(code, names := {})
    return names["rows"]
