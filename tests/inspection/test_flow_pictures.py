import io

import numpy as np
from PIL import Image, ImageSequence

import worldgen as wg
from tests.rendering.test_flow import SPEC
from worldgen.datasets.indexing import source_of
from worldgen.inspection import pictures
from worldgen.inspection.pictures import sheets
from worldgen.inspection.pictures.layers import picture_of


def test_flow_takes_the_middlebury_colours():
    """Those of Baker et al.'s code for right, down, left and up, which has one step fewer in its wheel."""
    flow = np.array([[(2, 0), (0, 2), (-2, 0), (0, -2), (1, 0), (0, 0), (9, 0)]], np.float32)
    expected = [(255, 0, 0), (255, 229, 0), (0, 209, 255), (88, 0, 255), (255, 128, 128), (255, 255, 255), (255, 0, 0)]
    np.testing.assert_allclose(picture_of({"flow": flow}, {"flow": True}, 2.0)[0], expected, atol=16)


def test_a_row_s_frames_share_one_scale_of_flow(monkeypatch):
    factors = {"x": {"range": [0, 1], "is": 0.2, "next": "2 * prev(x)"}, "y": {"range": [0, 1], "is": 0.5}}
    monkeypatch.setattr(sheets, "as_gif", lambda title, films, *_: films)
    (film,) = pictures.rows_gif(source_of(wg.load(SPEC | {"factors": factors}).sequences(1, frames=3)), 1)
    palest = [tile.image[32:].min(axis=(0, 1)) for tile in film]
    np.testing.assert_allclose(palest, [(255, 128, 128), (255, 0, 0), (255, 255, 255)], atol=1)


def test_counterfactual_videos_play_side_by_side_and_lie_one_above_the_other(monkeypatch):
    data = wg.load(SPEC, layers=["visible"]).counterfactual_pairs(2, do={"x": 0.5}, frames=3)
    assert len(list(ImageSequence.Iterator(Image.open(io.BytesIO(pictures.rows_gif(source_of(data), 2)))))) == 3
    monkeypatch.setattr(sheets, "as_gif", lambda title, films, *_: films)
    monkeypatch.setattr(sheets, "page", lambda title, lines, **_: lines)
    for lay_out in sheets.rows_film, sheets.contact_sheet:
        lines = lay_out(source_of(data).manifest, data)
        np.testing.assert_array_equal([[t.image for t in line] for line in lines], np.concatenate(data[:]["image"]))
        assert [dict(line[1].caption)["video"] for line in lines] == ["factual", "counterfactual"] * 2
