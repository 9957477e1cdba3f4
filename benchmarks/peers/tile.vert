// One rectangle for each image of the atlas: as much of its tile as this pass can touch.

in vec3 floor_colour, wall_colour, solid_colour;
in float scale, orientation, tile;

out vec3 ray;
flat out vec3 eye, right, near_colour, far_colour;
flat out float radius, half_height;

// From -1 to 1 across a tile, with y downwards, so that rows are read back from the top.
vec2 project(vec3 point, vec3 forward) {
    vec3 offset = point - eye;
    return vec2(dot(offset, right), -offset.y) / (dot(offset, forward) * TAN_HALF_VIEW);
}

float to_wall(vec3 direction) {
    vec2 to_each = (sign(direction.xz) * ROOM_HALF_WIDTH - eye.xz) / direction.xz;
    return min(to_each.x, to_each.y);
}

void main() {
    float sine = sin(radians(orientation)), cosine = cos(radians(orientation));
    vec3 forward = vec3(-sine, 0, -cosine);
    right = vec3(cosine, 0, -sine);
    eye = vec3(0, CAMERA_HEIGHT, 0) - CAMERA_DISTANCE * forward;
    radius = scale * RADIUS;
    half_height = scale * HALF_HEIGHT;

#if PASS == FLOOR || PASS == WALLS
    near_colour = floor_colour;
    far_colour = wall_colour;
    // The walls lie in a band. Above it the clear colour is the sky, and below it is only floor.
    float nearest = min(to_wall(forward + TAN_HALF_VIEW * right), to_wall(forward - TAN_HALF_VIEW * right));
    vec2 band = vec2(CAMERA_HEIGHT - WALL_HEIGHT, CAMERA_HEIGHT) / (nearest * TAN_HALF_VIEW);
    band += vec2(-1, 1) * PIXEL / 2.0;
    vec2 low = vec2(-1, PASS == WALLS ? band.x : band.y), high = vec2(1, PASS == WALLS ? band.y : 1.0);
#else
    near_colour = solid_colour;
    // The corners of a box round the solid, which faces the camera if the solid is round; or their shadows.
    vec3 across = SHAPE == CUBE ? vec3(1, 0, 0) : right, along = cross(across, vec3(0, 1, 0));
    vec2 low = vec2(1), high = vec2(-1);
    for (int corner = 0; corner < 8; corner++) {
        vec3 side = 2.0 * vec3(corner & 1, corner >> 1 & 1, corner >> 2) - 1.0;
        vec3 point = radius * (side.x * across + side.z * along) + vec3(0, half_height * (1.0 + side.y), 0);
        if (PASS == SHADOW) point -= TO_LIGHT * (point.y / TO_LIGHT.y);
        low = min(low, project(point, forward));
        high = max(high, project(point, forward));
    }
    low = max(low - PIXEL / 2.0, -1.0);
    high = min(high + PIXEL / 2.0, 1.0);
#endif

    vec2 place = mix(low, high, vec2(gl_VertexID & 1, gl_VertexID >> 1));
    ray = forward + TAN_HALF_VIEW * (place.x * right - vec3(0, place.y, 0));
    gl_Position = vec4(place.x, (2.0 * tile + 1.0 + place.y) / TILES - 1.0, 0, 1);
}
