import numba
import numpy as np

from worldgen.renderers.kit.records import record

SPHERE = record(centre=3, radius=1, colour=3)


def test_fields_lie_one_after_another():
    assert SPHERE._asdict() == {"centre": 0, "radius": 3, "colour": 4, "size": 7}


def test_a_kernel_reads_a_field_by_its_name():
    assert numba.njit(lambda row: row[SPHERE.radius])(np.array([1.0, 2, 3, 0.5, 7, 8, 9])) == 0.5
