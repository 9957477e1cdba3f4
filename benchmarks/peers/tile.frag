// The room has its edges smoothed analytically; the solid and its shadow take four samples a pixel.

in vec3 ray;  // It advances by one along the view axis.
flat in vec3 eye, right, near_colour, far_colour;
flat in float radius, half_height;

out vec4 colour;  // Premultiplied by coverage.

const float PIXEL_SLOPE = PIXEL * TAN_HALF_VIEW;  // How much a ray changes from one pixel to the next.

float light_at(vec2 ground) { return 1.0 - 0.006 * dot(ground, ground); }

#if PASS == FLOOR

void main() { colour = vec4(near_colour * light_at(eye.xz - ray.xz * (CAMERA_HEIGHT / ray.y)), 1); }

#elif PASS == WALLS

float coverage(float pixels_inside) { return clamp(0.5 + pixels_inside, 0.0, 1.0); }

void main() {
    vec2 to_walls = (sign(ray.xz) * ROOM_HALF_WIDTH - eye.xz) / ray.xz;
    float to_wall = min(to_walls.x, to_walls.y), pixels_a_unit = 1.0 / (to_wall * PIXEL_SLOPE);
    vec3 on_wall = eye + to_wall * ray;
    float light = light_at(eye.xz + (on_wall.y < 0.0 ? -CAMERA_HEIGHT / ray.y : to_wall) * ray.xz);
    float facing = mix(0.75, 1.1, coverage((abs(on_wall.z) - abs(on_wall.x)) * pixels_a_unit));
    vec3 room = light * mix(near_colour, facing * far_colour, coverage(on_wall.y * pixels_a_unit));
    colour = vec4(mix(room, SKY, coverage((on_wall.y - WALL_HEIGHT) * pixels_a_unit)), 1);
}

#else

struct Hit {
    bool found;
    vec3 normal;
};

// The nearer and the further root of a t^2 + 2 b t + c, which are equal if there is none.
vec2 roots(float a, float b, float c) {
    float half_span = sqrt(max(b * b - a * c, 0.0));
    return vec2(-b - half_span, -b + half_span) * (1.0 / a);
}

// `origin` is measured from the solid's centre.
Hit hit_solid(vec3 origin, vec3 direction) {
#if SHAPE == CUBE
    vec3 inverse = 1.0 / direction, middle = -origin * inverse, half_span = radius * abs(inverse);
    vec3 enters = middle - half_span, leaves = middle + half_span;
    float entry = max(enters.x, max(enters.y, enters.z));
    return Hit(entry < min(leaves.x, min(leaves.y, leaves.z)), -sign(direction) * step(entry, enters));
#else
    vec2 from_axis = origin.xz, level = direction.xz;
    vec2 tube = roots(dot(level, level), dot(from_axis, level), dot(from_axis, from_axis) - radius * radius);
#if SHAPE == CYLINDER
    vec2 slab = vec2(-1, 1) * half_height * abs(1.0 / direction.y) - origin.y * (1.0 / direction.y);
    vec3 side = vec3(1, 0, 1) * (origin + tube.x * direction) * (1.0 / radius);
    return Hit(max(tube.x, slab.x) < min(tube.y, slab.y), tube.x > slab.x ? side : vec3(0, 1, 0));
#else
#if SHAPE == CAPSULE
    // It is hit where the ball at the height of the tube's hit is.
    origin.y -= clamp(origin.y + tube.x * direction.y, radius - half_height, half_height - radius);
#endif
    vec2 ball = roots(dot(direction, direction), dot(origin, direction), dot(origin, origin) - radius * radius);
    return Hit(ball.x < ball.y, (origin + ball.x * direction) * (1.0 / radius));
#endif
#endif
}

vec4 sample_at(vec2 offset) {
    vec3 direction = ray + PIXEL_SLOPE * (offset.x * right - vec3(0, offset.y, 0));
    vec3 origin = eye - vec3(0, half_height, 0);
#if PASS == SHADOW
    bool shaded = hit_solid(origin - direction * (eye.y / direction.y), TO_LIGHT).found;
    return vec4(0, 0, 0, shaded ? 0.65 : 0.0);
#else
    Hit hit = hit_solid(origin, direction);
    return hit.found ? vec4(near_colour * (0.45 + 0.55 * max(dot(hit.normal, TO_LIGHT), 0.0)), 1) : vec4(0);
#endif
}

void main() {  // A rotated grid.
    colour = (sample_at(vec2(1, 3) / 8.0) + sample_at(vec2(3, -1) / 8.0) + sample_at(vec2(-1, -3) / 8.0)
        + sample_at(vec2(-3, 1) / 8.0)) / 4.0;
}

#endif
