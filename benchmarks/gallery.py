"""The section behind the gallery's column of speeds."""

from sections import ENDLESS, Contender, Line, Session
from studio import draws_with_studio

import worldgen as wg
from worldgen.spec.sources import bundled_names


def gallery(session: Session) -> list[Line]:
    """Each bundled scene, with its own size and layers; the studio's in batches of 64"""
    contenders = [Contender("moderngl", session.peer("moderngl"))]
    for name in bundled_names():
        data = wg.load(name, threads=1).samples(ENDLESS)
        contenders.append(Contender(name, session.live(data, 64 if draws_with_studio(name) else 1024), "moderngl"))
    return session.race(contenders, rounds=4)
