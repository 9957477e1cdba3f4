"""The ground: a level square, one side of which may curve up into a *sweep*.

At a distance u beyond its start, the sweep is `bend * u**2 / (length - u)` high. That is a hyperbola, so a ray meets it
at the root of a quadratic. The ground is seen only from above.
"""

from worldgen.compiling import inline

from ...kit.lanes import Lanes, Plane, absolute, minimum, positive, repeat, sqrt, where
from ...kit.vectors import Vector, normalised
from .stage import MISS, SHOT


@inline
def uphill_and_across(shot: Plane, vector: Vector) -> tuple[Lanes, Lanes]:
    cosine, sine = shot[0, SHOT.uphill], shot[0, SHOT.uphill + 1]
    return vector[0] * cosine + vector[1] * sine, vector[1] * cosine - vector[0] * sine


@inline
def hit_sweep(shot: Plane, u: Lanes, z: Lanes, u_step: Lanes, z_step: Lanes) -> Lanes:
    """How far along each ray it meets the endless ground, in profile. u and z are measured from the sweep's start."""
    distance = where((z_step < 0.0) & (z > 0.0), (0.0 - z) / z_step, MISS)
    bend, length = shot[0, SHOT.sweep_bend], shot[0, SHOT.sweep_length]
    if bend > 0.0:
        a = (z_step + u_step * bend) * u_step
        b = z_step * (length - u) - (z + u * (bend + bend)) * u_step
        c = z * (length - u) - u * u * bend
        discriminant = b * b + 4.0 * a * c
        root = sqrt(positive(discriminant))
        curved = where(b < 0.0, c + c, b + root) / where(b < 0.0, root - b, a + a)
        reached = u + curved * u_step
        on_curve = (discriminant > 0.0) & (curved > 0.0) & (reached > -1e-3 * length) & (reached < length)
        distance = where(on_curve, curved, where(u + distance * u_step < 1e-3 * length, distance, MISS))
    return distance


@inline
def hit_ground(shot: Plane, origin: Vector, direction: Vector) -> Lanes:
    """How far along each ray it lies, or MISS."""
    if not shot[0, SHOT.ground]:
        return repeat(MISS)
    u, v = uphill_and_across(shot, origin)
    u_step, v_step = uphill_and_across(shot, direction)
    z = repeat(origin[2] - shot[0, SHOT.ground_z])
    distance = hit_sweep(shot, repeat(u - shot[0, SHOT.sweep_start]), z, u_step, direction[2])
    reach = shot[0, SHOT.ground_reach]
    within = (absolute(u + distance * u_step) < reach) & (absolute(v + distance * v_step) < reach)
    return where(within & (z + distance * direction[2] < shot[0, SHOT.sweep_height]), distance, MISS)


@inline
def ground_normal(shot: Plane, position: Vector) -> Vector:
    if shot[0, SHOT.sweep_bend] == 0.0:
        return repeat(0.0), repeat(0.0), repeat(1.0)
    length = shot[0, SHOT.sweep_length]
    u = minimum(positive(uphill_and_across(shot, position)[0] - shot[0, SHOT.sweep_start]), length)
    downhill = u * (u - (length + length)) * shot[0, SHOT.sweep_bend]
    return normalised(
        (downhill * shot[0, SHOT.uphill], downhill * shot[0, SHOT.uphill + 1], (length - u) * (length - u))
    )
