"""The section on the canvas's scenes."""

from collections.abc import Callable

import numpy as np
from peers import with_pillow
from sections import ENDLESS, Contender, Line, Session

import worldgen as wg

_LEAST_PSNR = 30.0  # Of Pillow's pictures against worldgen's. Any lower, and they would not be the same pictures.


def canvas(session: Session) -> list[Line]:
    """The canvas: each scene at its own size, and Pillow at four samples a pixel"""

    def own(name: str) -> Callable[[], float]:
        return session.live(wg.load(name, threads=1).samples(ENDLESS), 1024)

    contenders = [
        Contender("moderngl", session.peer("moderngl")),
        Contender("sprites", own("sprites"), "moderngl"),
        Contender("dsprites", own("dsprites"), "sprites", 1.0),
    ]
    for name in with_pillow.SCENES:
        contenders += [
            Contender(name, own(name), "moderngl", 2.0),
            Contender(f"Pillow's {name}", _pillow(session, name), "moderngl"),
            Contender(f"{name}, again", own(name), f"Pillow's {name}", 5.0),
        ]
    return session.race(contenders + [Contender(name, own(name), "moderngl") for name in ("flow", "kandinsky", "pong")])


def _pillow(session: Session, name: str) -> Callable[[], float]:
    batch, draw = wg.load(name).samples(128)[:], with_pillow.SCENES[name]
    rows, images = batch["factors"].tolist(), np.empty_like(batch["image"])

    def work() -> None:
        for image, row in zip(images, rows, strict=True):
            image[...] = draw(row)

    work()
    psnr = 10 * np.log10(255**2 / np.mean((images.astype(float) - batch["image"]) ** 2))
    if psnr < _LEAST_PSNR:
        raise RuntimeError(f"Pillow's {name} is only {psnr:.1f} dB from worldgen's")
    return session.timed(work, len(rows))
