import base64
import io
from html.parser import HTMLParser

import numpy as np
from PIL import Image


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def picture(self, description):
        (source,) = (attributes["src"] for _, attributes in self.tags if attributes.get("alt") == description)
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))), float)[..., :3]
