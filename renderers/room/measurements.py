"""The room's measurements: a least-squares fit to 25 frames of 3D Shapes (Burgess and Kim 2018).

Lengths are in arbitrary units. x is right, y up and z away from the camera at orientation 0; the object stands on the
origin. A surface's colour is clip(hsv(hue, 1, 1) x brightness), without gamma.
"""

# The camera is level, and orbits the object.
CAMERA_DISTANCE = 4.17
CAMERA_HEIGHT = 1.2498
TAN_HALF_VIEW = 0.46064  # A field of view of 49.5 degrees.
LENS_SHIFT = 0.003  # How far the image's centre lies below the horizon, as a tangent.

ROOM_HALF_WIDTH = 5.716
WALL_HEIGHT = 3.2523
SKY = (153.0, 226.0, 249.0)

# At scale 1.
CUBE_HALF_SIDE = 0.577
CYLINDER_RADIUS = 0.6155
CYLINDER_HALF_HEIGHT = 0.6195
SPHERE_RADIUS = 0.6983
CAPSULE_RADIUS = 0.5326
CAPSULE_HALF_SEGMENT = 0.5385

# A spot light, falling off as cos^7, lights the room and casts the shadow. A headlight shines along the view axis.
LIGHT = (-2.138, 11.226, 0.6387)
LIGHT_TARGET = (-2.6119, 0.0, 0.6623)
FLOOR_AMBIENT, FLOOR_DIFFUSE = 0.3245, 0.9548
WALL_AMBIENT, WALL_HEADLIGHT, WALL_DIFFUSE = 0.3352, 0.5916, 0.7653

# The object is small against the light's distance, so on it the light has one direction and one strength.
OBJECT_TO_LIGHT = (-0.2443, 1.0, 0.1385)
OBJECT_AMBIENT, OBJECT_HEADLIGHT, OBJECT_DIFFUSE = 0.3386, 0.6122, 0.75
# White that the light adds to the object: SHEEN x clip(SHEEN_OFFSET + SHEEN_SLOPE x normal . to_light, 0, 1).
SHEEN, SHEEN_OFFSET, SHEEN_SLOPE = 0.1145, 0.37, 8.0

# What follows is chosen, not fitted: 3D Shapes has none of it.
CONE_RADIUS, CONE_HALF_HEIGHT = 0.7, 0.7
ELLIPSOID_RADII = (0.9, 0.62, 0.42)
# The centre and half sides of three boxes: a post, a long arm from its top, and a thin one from its foot. No two faces
# lie in one plane, where rounding would decide which is seen.
CRANK = (
    ((-0.3, 0.0, 0.25), (0.26, 0.7, 0.26)),
    ((0.25, 0.44, 0.25), (0.55, 0.2, 0.2)),
    ((-0.3, -0.48, -0.3), (0.15, 0.15, 0.5)),
)
WALL_CLEARANCE = 0.5  # A wall retreats to keep this far behind the camera, so that the camera is always in the room.
SKY_DEPTH = 50.0  # Beyond every surface that the inputs' ranges allow.
TILE_JOINT = 0.15  # The share of a tile's width that is dark.
