import argparse
import base64
import http.client
import io
from urllib.parse import urlencode, urlsplit

import numpy as np
from PIL import Image

from tests.helpers import ROOT
from worldgen.commands import explore
from worldgen.explorer.answers import answer
from worldgen.explorer.state import read_state

CHAIN = (ROOT / "scenes" / "chain.yaml").read_text().replace("0.05)", "spread)") + "parameters: {spread: 0.05}\n"
MARKUP = "<img src=x onerror=document.title='ran'>"


def subject_of(*arguments):
    explore.add_arguments(parser := argparse.ArgumentParser())
    return explore.subject_of(parser.parse_args(list(map(str, arguments))))


def ask(subject, part, fields=()):
    return answer(part, subject.now(), read_state(urlencode(fields)))


def request(address, path, body=None, query=None, **headers):
    """By default with the address's token."""
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request(
        "GET" if body is None else "POST", path + (f"?{parts.query}" if query is None else query), body, headers
    )
    response = connection.getresponse()
    return response.status, response.read().decode(errors="replace"), response.headers


def pixels_of(address):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))


def sources(page, selector):
    return page.locator(selector).evaluate_all("images => images.map(image => image.src)")


def images_of(tiles):
    """By row and view."""
    return np.array([[pixels_of(view["layers"][0][1]) for view in tile["views"]] for tile in tiles])


def run_python(code):
    exec(code, names := {})
    return names["rows"]
