"""The solver against what mechanics says."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.integrate import solve_ivp

from tests.physics.worlds import (
    CUBE,
    CYLINDER,
    GROUP,
    MESH,
    MESH_CUBE,
    SPHERE,
    body,
    crowd,
    flat_body,
    matrices,
    turn,
    world,
)


def path(made, frames, **timing):
    """The one row's states, as (frames + 1, bodies, numbers)."""
    return made.run(frames, **timing)[0][:, 0]


def totals(made, states):
    """Each row's energy under a gravity of 10, momentum, and angular momentum about the origin."""
    shapes, scale = made.shapes.shapes[made.column("shape").astype(int)], made.column("scale_x")[..., None]
    mass = (shapes["volume"] * made.column("density") * made.column("present"))[..., None] * scale**3
    spread = shapes["spread"] * (mass * scale**2)[..., None]
    inertia = np.trace(spread, axis1=-1, axis2=-2)[..., None, None] * np.eye(3) - spread
    axes, velocity, spin = matrices(states), states[..., 7:10], states[..., 10:]
    centre = states[..., :3] + (axes @ (shapes["centre"] * scale)[..., None])[..., 0]
    spinning = (axes @ inertia @ axes.swapaxes(-1, -2) @ spin[..., None])[..., 0]
    energy = (mass * velocity**2 + spin * spinning).sum(axis=-1) / 2 + 10 * mass[..., 0] * centre[..., 2]
    return energy.sum(axis=-1), (mass * velocity).sum(axis=-2), (spinning + np.cross(centre, mass * velocity)).sum(-2)


def test_free_flight_is_the_parabola():
    states = path(world(body((1, 2, 30), velocity=(3, -1, 4), spin=(0, 0, 2)), gravity_x=1), 24)[:, 0]
    time = np.arange(25)[:, None] / 12
    assert states[:, :3] == approx((1, 2, 30) + time * (3, -1, 4) + time**2 / 2 * (1, 0, -10), abs=1e-11)
    assert states[:, 3:7] == approx(np.cos(time) * (1, 0, 0, 0) + np.sin(time) * (0, 0, 0, 1), abs=1e-9)


def test_a_brick_tumbles_as_euler_s_equations_say():
    sides, spin = np.array([1.0, 2, 3]), np.array([0.3, 4, 0.1])
    inertia = (sides**2).sum() - sides**2
    euler = solve_ivp(lambda _, w: np.cross(inertia * w, w) / inertia, (0, 3), spin, rtol=1e-10, atol=1e-12).y[:, -1]
    last = path(world(body(spin=spin, scale_y=2, scale_z=3), floor_present=0), 36)[-1, 0]
    assert euler[1] < -3  # It has flipped.
    assert matrices(last).T @ last[10:] == approx(euler, abs=2e-3)
    assert matrices(last) @ (inertia * (matrices(last).T @ last[10:])) == approx(inertia * spin, rel=1e-6)


@pytest.mark.parametrize("shape", [CUBE, CYLINDER, MESH_CUBE])
@pytest.mark.parametrize(("friction", "heading"), [(0.8, 0), (0.4, 0.6)])
def test_a_sliding_body_stops_where_it_should(shape, friction, heading):
    way = np.array([np.cos(heading), np.sin(heading), 0])
    last = path(world(body(velocity=2 * way, shape=shape, friction=friction), floor_friction=0.3), 24)[-1, 0]
    assert last[:2] == approx(way[:2] * 2**2 / (2 * 10 * friction * 0.3), rel=0.006, abs=1e-4)
    assert last[7:] == approx(0, abs=1e-4)


@pytest.mark.parametrize(("shape", "share"), [(SPHERE, 5 / 7), (CYLINDER, 2 / 3)])
def test_a_sliding_body_ends_by_rolling(shape, share):
    last = path(world(body(turn=turn("x", 90), velocity=(3, 0, 0), shape=shape)), 24)[-1, 0]
    assert last[7:] == approx([3 * share, 0, 0, 0, 6 * share, 0], abs=1e-3)


@pytest.mark.parametrize("friction", [0.3, 0.4])
def test_a_slope_holds_a_cube_only_within_the_angle_of_friction(friction):
    down, into = 10 * np.sin(np.radians(20)), 10 * np.cos(np.radians(20))
    last = path(world(body(friction=friction), gravity_x=down, gravity_z=-into), 24)[-1, 0]
    assert last[7] == approx(2 * max(down - friction * into, 0), abs=1e-3)


@pytest.mark.parametrize("shape", [CUBE, CYLINDER, SPHERE, MESH_CUBE])
@pytest.mark.parametrize("restitution", [0.3, 0.7, 1])
def test_a_bounce_s_height(shape, restitution):
    made = world(body((0, 0, 3.5), shape=shape, restitution=restitution), floor_restitution=0.5)
    states = path(made, 300, seconds=1 / 240, steps=1)[:, 0]
    assert states[np.argmax(states[:, 9] > 0) :, 2].max() - 0.5 == approx(3 * (restitution / 2) ** 2, rel=0.005)


@pytest.mark.parametrize("shapes", [(SPHERE, SPHERE), (CUBE, CUBE), (CYLINDER, CUBE), (SPHERE, MESH_CUBE)])
@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("restitution", [0, 0.6, 1])
def test_a_head_on_collision(shapes, flat, restitution):
    make, size = (flat_body, 2) if flat else (body, 3)
    a = make((-2, 0, 0)[:size], velocity=(3, 0, 0)[:size], shape=shapes[0], mass=1, restitution=restitution)
    b = make((0, 0, 0)[:size], velocity=(-1, 0, 0)[:size], shape=shapes[1], mass=3, restitution=1)
    states, touched = world(a, b, gravity_z=0, floor_present=0).run(6, seconds=0.1)
    assert states[-1, 0, :, 3 if flat else 7] == approx([-3 * restitution, restitution], abs=0.01)
    assert np.argmax(touched[:, 0, 0, 1]) == 2
    assert (touched[:, 0, 0, 1] == touched[:, 0, 1, 0]).all()
    assert not touched[..., 2:].any()


def test_collisions_keep_momentum_and_angular_momentum():
    free = {"gravity_z": 0, "floor_present": 0}
    free |= {f"walls_{axis}_{end}": far for axis in "xy" for end, far in [("min", -np.inf), ("max", np.inf)]}
    made = crowd(0, 40, space=free)
    states, touched = made.run(24)
    _, momentum, angular = totals(made, states)
    assert touched.any(axis=0).sum() > 100
    assert momentum[-1] == approx(momentum[0], abs=1e-10)
    errors = np.linalg.norm(angular[-1] - angular[0], axis=1) / np.linalg.norm(angular[0], axis=1)
    assert errors.max() < 0.01  # A bounce comes at the end of its step, up to a step's travel from its contact.


@pytest.mark.parametrize(
    ("properties", "most"),
    [({}, 1e-5), ({"restitution": 0}, 1e-5), ({"restitution": 1}, 1e-5), ({"restitution": 1, "friction": 0}, 5e-4)],
)
def test_energy_never_grows(properties, most):
    """Except by lifting a body out of an overlap, which shows only if nothing takes energy away."""
    made = crowd(1, 30, 12, **properties)
    energy = totals(made, made.run(48)[0])[0]
    assert (np.diff(energy, axis=0) / energy[0]).max() < most
    assert (energy <= energy[0] * (1 + 1e-9)).all()
    if properties.get("friction") == 0:
        assert (energy[-1] / energy[0]).mean() > 0.97


@pytest.mark.parametrize("shape", [CUBE, CYLINDER, MESH_CUBE])
@pytest.mark.parametrize(("height", "twist"), [(3, 0), (3, 25), (5, 10)])
def test_a_stack_stands_for_five_seconds(shape, height, twist):
    stack = [body((twist / 200 * (n % 2), 0, 0.5 + n), turn("z", twist * n), shape=shape) for n in range(height)]
    states = path(world(*stack), 60)
    assert np.abs(states[..., :7] - states[0, :, :7]).max() < 5e-4


@pytest.mark.parametrize("ratio", [20, 1000])
def test_a_light_cube_bears_a_heavy_one_that_falls_on_it(ratio):
    last = path(world(body(), body((0.1, 0, 2.5), mass=ratio)), 24)[-1]
    assert last[:, :3] == approx(np.array([[0, 0, 0.5], [0.1, 0, 1.5]]), abs=3e-3)


@pytest.mark.parametrize(("overhang", "falls"), [(0.47, False), (0.53, True)])
def test_a_cube_falls_once_its_centre_is_past_the_edge(overhang, falls):
    last = path(world(body(mass=100), body((overhang, 0, 1.5))), 36)[-1]
    assert (last[1, 2] < 1.4) == falls


def test_nothing_sinks_at_movi_s_speeds():
    made = crowd(2, 40, 12)
    states = made.run(24)[0]
    depths = np.array([made.overlaps(state) for state in states])
    assert depths.max() < 0.03
    assert np.count_nonzero(depths) < 0.01 * states[..., 0].size


@pytest.mark.parametrize("shape", [CUBE, CYLINDER, SPHERE, MESH, GROUP])
@pytest.mark.parametrize("speed", [15, 1000])
def test_a_small_fast_body_does_not_pass_a_thin_plate(shape, speed):
    plate = body((0, 0, 0), scale_x=0.01, scale_y=40, scale_z=40, driven=1)
    shot = body((-3, 0, 0), turn("xyz", (20, 30, 40)), (speed, 0, 0), shape=shape, scale=0.1)
    states, touched = world(plate, shot, gravity_z=0, floor_present=0).run(4)
    assert touched[:, 0, 0, 1].any()
    assert states[:, 0, 1, 0].max() < 0


@pytest.mark.parametrize("flat", [False, True])
def test_walls_reflect(flat):
    make, size = (flat_body, 2) if flat else (body, 3)
    ball = make((0, 0, 5)[:size], velocity=(4, -2, 0)[:size], shape=SPHERE, restitution=1, friction=0)
    states, touched = world(ball, gravity_z=0, walls_x_max=2, walls_y_min=-2, walls_restitution=0.5).run(12)
    assert states[-1, 0, 0, [3, 4] if flat else [7, 8]] == approx([-2, 1], abs=1e-3)
    assert touched.any(axis=0)[0, 0].tolist() == [False, False, True]


def test_damping():
    last = path(world(flat_body(velocity=(3, 0), spin=2, damping=2, spin_damping=0.5)), 12)[-1, 0]
    assert last == approx([1.5 * (1 - np.e**-2), 0, 4 * (1 - np.e**-0.5), 3 * np.e**-2, 0, 2 * np.e**-0.5], rel=0.01)


def test_a_driven_body_follows_its_law_whatever_it_pushes():
    agent = flat_body(shape=CYLINDER, driven=1, target_x=5, stiffness=100, drag=20)
    alone, pushing = (path(world(agent, *rest), 12) for rest in ([], [flat_body((2, 0), mass=1e6, damping=np.inf)]))
    time = np.arange(13) / 12
    assert alone[:, 0, 0] == approx(5 * (1 - (1 + 10 * time) * np.exp(-10 * time)), abs=0.07)
    assert (alone[:, 0] == pushing[:, 0]).all()
    assert pushing[-1, 1, :3] == approx([alone[-1, 0, 0] + 1, 0, 0], abs=0.01)


def test_a_driven_tray_carries_a_cube():
    tray = body((0, 0, 2), velocity=(0.5, 0, 0.2), driven=1, scale_x=4, scale_y=4)
    last = path(world(tray, body((0, 0, 3))), 24)[-1]
    slip = 0.5 - 0.25 * 0.2  # After the first jolt.
    assert last[1, 7:10] == approx([0.5, 0, 0.2], abs=1e-3)
    assert last[1, :3] - last[0, :3] == approx([-(slip**2) / (2 * 10 * 0.25), 0, 1], abs=0.002)


def test_a_body_turns_about_its_centre_of_mass():
    last = path(world(flat_body(spin=np.pi, centre_x=0.4)), 12)[-1, 0]
    assert last[:3] == approx([0.8, 0, np.pi], abs=1e-12)


def test_an_overlap_is_eased_apart_without_speed():
    made = world(flat_body(), flat_body((0.6, 0), shape=CYLINDER))
    last = made.run(6)[0][-1]
    assert made.overlaps()[0, 0, 1] == approx(0.4)
    assert not made.overlaps(last).any()
    assert (last[..., 3:] == 0).all()


@pytest.mark.parametrize("shape", [CUBE, CYLINDER, SPHERE, MESH_CUBE])
@pytest.mark.parametrize("speed", [1, 4, 10])
def test_a_body_slides_over_the_seams_between_tiles(shape, speed):
    tiles = [body((1.3 * n, 0, 0.5), driven=1, scale_x=1.3, scale_y=3, restitution=1) for n in range(9)]
    slider = body((0, 0, 1.5), turn("z", 20), (speed, 0, 0), shape=shape, friction=0, restitution=0.8)
    states = path(world(slider, *tiles), 12)[:, 0]
    assert states[:, 2] == approx(1.5, abs=2e-3)
    assert states[-1, 7:] == approx([speed, 0, 0, 0, 0, 0], abs=0.05)


@pytest.mark.parametrize("speed", [0, 0.3])
def test_a_light_cube_bears_a_heavy_one_on_a_driven_table(speed):
    pile = [
        body((0, 0, 1 + n), velocity=(speed, 0, 0), **own) for n, own in enumerate([{"driven": 1}, {}, {"mass": 1000}])
    ]
    last = path(world(*pile), 24)[-1]
    assert last[:, :3] == approx(np.array([(2 * speed, 0, z) for z in (1, 2, 3)]), abs=2e-3)


@pytest.mark.parametrize("friction", [0, 1])
def test_a_crushed_body_stays_within_the_walls_and_is_not_flung(friction):
    press = body((-1.2, 0.1, 0.5), velocity=(1, 0, 0), driven=1, shape=CYLINDER, friction=friction)
    states = path(world(press, body(friction=friction, restitution=0.5), walls_x_max=0.7), 24)[:, 1]
    assert states[:, 0].max() < 0.21
    assert np.abs(states[:, 7:10]).max() < 10


@pytest.mark.parametrize("shape", [CUBE, CYLINDER])
def test_a_press_sinks_into_a_stack_and_the_floor_holds(shape):
    press = body((0, 0, 4), velocity=(0, 0, -1), driven=1, scale=3)
    made = world(press, body(shape=shape), body((0.1, 0, 1.5)))
    assert max(made.overlaps(state)[0, 1:, -2].max() for state in made.run(26)[0]) < 0.02


def test_a_soft_overlap_falls_by_a_tenth_in_a_sixtieth_of_a_second():
    heights = path(world(body((0, 0, 0.1)), gravity_z=0, soft=1), 2)[:, 0, 2]
    assert 0.5 - heights == approx(0.4 * 0.9 ** np.array([0, 5, 10]), abs=1e-3)


def test_a_body_too_wide_for_its_walls_stays_put():
    last = path(world(body(velocity=(1, 0, 0), restitution=1), walls_x_min=-0.4, walls_x_max=0.4), 12)[-1, 0]
    assert last[:3] == approx([0, 0, 0.5], abs=0.11)
