"""Vectors, matrices and quaternions as tuples. A matrix is its three rows, and a quaternion is (w, x, y, z)."""

import math
from typing import Any, TypeAlias

import numpy as np

from ..compiling import device, inline

Vector: TypeAlias = tuple[float, float, float]
Matrix: TypeAlias = tuple[Vector, Vector, Vector]
Quaternion: TypeAlias = tuple[float, float, float, float]

ZERO = (0.0, 0.0, 0.0)


@inline
def get(field: Any) -> Vector:
    return field[0], field[1], field[2]


@inline
def put(field: Any, a: Vector) -> None:
    field[0], field[1], field[2] = a


@inline
def get_row(table: Any, row: int) -> Vector:
    at = np.uintp(row)  # A signed index would be checked for wrapping round.
    return table[at, 0], table[at, 1], table[at, 2]


@inline
def put_row(table: Any, row: int, a: Vector) -> None:
    at = np.uintp(row)
    table[at, 0], table[at, 1], table[at, 2] = a


@inline
def get_matrix(field: Any) -> Matrix:
    return get_row(field, 0), get_row(field, 1), get_row(field, 2)


@inline
def put_matrix(field: Any, m: Matrix) -> None:
    put_row(field, 0, m[0])
    put_row(field, 1, m[1])
    put_row(field, 2, m[2])


@inline
def get_quaternion(field: Any) -> Quaternion:
    return field[0], field[1], field[2], field[3]


@inline
def put_quaternion(field: Any, q: Quaternion) -> None:
    field[0], field[1], field[2], field[3] = q


@inline
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def product(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def along(start: Vector, distance: float, direction: Vector) -> Vector:
    return start[0] + distance * direction[0], start[1] + distance * direction[1], start[2] + distance * direction[2]


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inline
def unit(a: Vector) -> Vector:
    """The x axis stands in for a vector that has no direction."""
    size = length(a)
    return (a[0] / size, a[1] / size, a[2] / size) if size > 1e-100 else (1.0, 0.0, 0.0)


@inline
def is_zero(a: Vector) -> bool:
    return (a[0] == 0.0) & (a[1] == 0.0) & (a[2] == 0.0)


@inline
def larger(a: float, b: float) -> float:
    """Unlike `max`, it leaves the compiler no choice between zeros of either sign."""
    return a if a > b else b


@inline
def smaller(a: float, b: float) -> float:
    return a if a < b else b


@inline
def times(m: Matrix, a: Vector) -> Vector:
    return dot(m[0], a), dot(m[1], a), dot(m[2], a)


@inline
def mixed(m: Matrix, a: Vector) -> Vector:
    """The sum of the rows, weighted by `a`. With a body's axes as rows, this leads to the world, and `times` back."""
    return along(along(scaled(m[0], a[0]), a[1], m[1]), a[2], m[2])


@inline
def composed(inner: Matrix, outer: Matrix) -> Matrix:
    return mixed(outer, inner[0]), mixed(outer, inner[1]), mixed(outer, inner[2])


@inline
def transposed(m: Matrix) -> Matrix:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@inline
def diagonal(a: Vector) -> Matrix:
    return (a[0], 0.0, 0.0), (0.0, a[1], 0.0), (0.0, 0.0, a[2])


@inline
def inverse_of_symmetric(m: Matrix) -> Matrix:
    first = cross(m[1], m[2])
    factor = 1.0 / dot(m[0], first)
    return scaled(first, factor), scaled(cross(m[2], m[0]), factor), scaled(cross(m[0], m[1]), factor)


def axes_of(q: Quaternion) -> Matrix:
    """Where a unit quaternion takes the x, y and z axes."""
    w, x, y, z = q
    return (
        (1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + w * z), 2.0 * (x * z - w * y)),
        (2.0 * (x * y - w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + w * x)),
        (2.0 * (x * z + w * y), 2.0 * (y * z - w * x), 1.0 - 2.0 * (x * x + y * y)),
    )


compiled_axes_of = inline(axes_of)


@inline
def square_of(q: Quaternion) -> float:
    return q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]


@inline
def normalised(q: Quaternion) -> Quaternion:
    square = square_of(q)
    if square < 1e-200:
        return 1.0, 0.0, 0.0, 0.0
    factor = 1.0 / math.sqrt(square)
    return q[0] * factor, q[1] * factor, q[2] * factor, q[3] * factor


@inline
def turned(q: Quaternion, tangent: Vector) -> Quaternion:
    """After a further turn about `tangent`, whose length is the tangent of half the angle."""
    rest = q[1], q[2], q[3]
    x, y, z = plus(along(rest, q[0], tangent), cross(tangent, rest))
    return normalised((q[0] - dot(tangent, rest), x, y, z))


@device
def about_z(angle: float) -> Quaternion:
    """By the Taylor series, since a library's sine differs from one machine to another."""
    half = 0.5 * (angle - 2.0 * math.pi * np.floor(angle / (2.0 * math.pi) + 0.5))
    cosine, sine = 1.0, 1.0
    for power in range(22, 0, -2):
        cosine = 1.0 - cosine * (half * half * (1.0 / (power * (power - 1))))
        sine = 1.0 - sine * (half * half * (1.0 / (power * (power + 1))))
    return cosine, 0.0, 0.0, sine * half
