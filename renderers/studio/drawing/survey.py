"""Measure each screen as the surfaces in view see it, by rays that bounce off them.

So a screen gives only the light that is on its near side, and one that lies behind another gives and hides none.
"""

from worldgen.compiling import device, inline

from ...kit.lanes import Plane, absolute, bits, load, maximum, repeat, store, total, where
from ...kit.vectors import added, difference, dot, load_vector, product, put_vector, scaled, store_vector, vector_at
from ..inputs import MOST_OBJECTS
from .bounce import GLOW, Glows, light_indirectly, screen_share, totals
from .bundle import PACKET, next_bit, next_value
from .patches import light_as_matte
from .rays import follow, in_square, look_through, on_sphere, scattered
from .screens import ramp, side_towards
from .shadow_maps import Shadows
from .stage import BODY, GROUND, MISS, SHOT, SKY, Stage, combination
from .surfaces import add_emitted, describe

_PACKETS = 4  # In a round. Each object has one round, so that a small one has its say.
_ROUNDS = 8  # Over the whole image.
_TRUSTED = 2.0, 8.0  # The rays that meet a screen, or should, before its measure counts at all and in full.
_WIDENING = 0.1


@inline
def _look_at(stage: Stage, owner: int, number: int, bundle: Plane, packet: int) -> None:
    """Fill a packet with points in view on one object."""
    shot, bodies = stage.shot, stage.bodies
    offset = combination(bodies, owner, BODY.axes, product(on_sphere(number), vector_at(bodies, owner, BODY.box)))
    way = difference(added(vector_at(bodies, owner, BODY.centre), offset), vector_at(shot, 0, SHOT.eye))
    depth, middle_x, middle_y = (
        dot(way, vector_at(shot, 0, SHOT.forward)),
        shot[0, SHOT.middle],
        shot[0, SHOT.middle + 1],
    )
    x = dot(way, vector_at(shot, 0, SHOT.right)) * shot[0, SHOT.focal] / maximum(depth, 1e-6)
    y = dot(way, vector_at(shot, 0, SHOT.down)) * shot[0, SHOT.focal] / maximum(depth, 1e-6)
    within = (depth > 0.0) & (absolute(x) < middle_x) & (absolute(y) < middle_y)
    look_through(stage, bundle, packet, where(within, x + middle_x, 0.0), where(within, y + middle_y, 0.0), within)
    store(bundle, packet, PACKET.owner, where(load(bundle, packet, PACKET.owner) == owner, owner, SKY))


@device
def _bounce(stage: Stage, glows: Plane, number: int, bundle: Plane, packet: int) -> None:
    """Move described points on to what lights them, and count the rays that should meet each screen.

    `seen` keeps where they were.
    """
    position, normal = load_vector(bundle, packet, PACKET.position), load_vector(bundle, packet, PACKET.normal)
    owners, remaining = load(bundle, packet, PACKET.owner), int(stage.shot[0, SHOT.screens])
    while remaining:
        place, remaining = next_bit(remaining)
        share = screen_share(stage, glows, place + 1, position, normal, repeat(0.0))[0]
        glows[place + 1, GLOW.expected] += total(where((owners >= GROUND) & ~(owners == place + 1), share, 0.0))
    store_vector(bundle, packet, PACKET.seen, position)
    follow(stage, bundle, packet, scattered(bundle, packet, number), owners >= GROUND, _WIDENING)


@device
def _tally(stage: Stage, glows: Plane, bundle: Plane, packet: int) -> None:
    owners, radiance = load(bundle, packet, PACKET.owner), load_vector(bundle, packet, PACKET.radiance)
    remaining = bits(owners > GROUND)
    while remaining:
        owner, own, remaining = next_value(bundle, packet, PACKET.owner, owners, remaining)
        towards = side_towards(stage.bodies, owner, load_vector(bundle, packet, PACKET.seen))
        for side in range(2):
            weights, at = where(own, towards if side else 1.0 - towards, 0.0), GLOW.sums + 3 * side
            glows[owner, GLOW.counts + side] += total(weights)
            put_vector(glows, owner, at, added(vector_at(glows, owner, at), totals(radiance, weights)))


@device
def _conclude(bodies: Plane, glows: Plane, owner: int) -> None:
    met, expected = glows[owner, GLOW.counts] + glows[owner, GLOW.counts + 1], glows[owner, GLOW.expected]
    glows[owner, GLOW.trust] = bodies[owner, BODY.screen] * ramp(max(met, expected), _TRUSTED)
    glows[owner, GLOW.exposure] = min(2.0 * met / (expected + 1e-6), 1.0)
    mean = scaled(added(vector_at(glows, owner, GLOW.sums), vector_at(glows, owner, GLOW.sums + 3)), 1.0 / (met + 1e-6))
    for side in range(2):  # A side that few rays meet leans on the mean of both.
        light = added(vector_at(glows, owner, GLOW.sums + 3 * side), mean)
        put_vector(glows, owner, GLOW.sides + 3 * side, scaled(light, 1.0 / (glows[owner, GLOW.counts + side] + 1.0)))


@device
def measure_screens(stage: Stage, shadows: Shadows, glows: Glows, bundle: Plane, lit: bool) -> None:
    """Measure how far each screen is exposed and, if `lit`, its radiance in the light that the models give so far."""
    shot, every = stage.shot, 2**_PACKETS - 1
    for owner in range(1, MOST_OBJECTS + 1):
        for column in range(GLOW.expected, GLOW.size):
            glows.objects[owner, column] = 0.0
    rounds = int(shot[0, SHOT.objects]) << _ROUNDS | 2**_ROUNDS - 1
    while rounds:
        turn, rounds = next_bit(rounds)
        for packet in range(_PACKETS):
            if turn < _ROUNDS:
                x, y = in_square(turn * _PACKETS + packet)
                x, y = (x + x) * shot[0, SHOT.middle], (y + y) * shot[0, SHOT.middle + 1]
                look_through(stage, bundle, packet, x, y, x < MISS)
            else:
                _look_at(stage, turn - _ROUNDS + 1, packet, bundle, packet)
        describe(stage, bundle, every)
        for packet in range(_PACKETS):
            _bounce(stage, glows.objects, 7 * (min(turn, _ROUNDS) * _PACKETS + packet) + 5, bundle, packet)
            store_vector(bundle, packet, PACKET.radiance, (repeat(0.0), repeat(0.0), repeat(0.0)))
        if lit:
            light_as_matte(stage, shadows, bundle, every, True)
            light_indirectly(stage, glows, bundle, every, False)
            if shot[0, SHOT.emits]:
                add_emitted(bundle, every)
        for packet in range(_PACKETS):
            _tally(stage, glows.objects, bundle, packet)
    remaining = int(shot[0, SHOT.screens])
    while remaining:
        place, remaining = next_bit(remaining)
        _conclude(stage.bodies, glows.objects, place + 1)
