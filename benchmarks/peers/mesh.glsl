// Every pass of with_moderngl_meshes.py. Its head defines the pass, the stage (VERTEX or not) and the constants.
// An instance is one image, and y runs down it.

const float PI = 3.14159265, GLOSS_VARIANCE = 0.35 * 0.35, SHADOW_BIAS = 0.07;
const int SUN = 0, SQUARE = 1, SPOT = 2;

#ifdef VERTEX
#define VARYING out
in vec3 position, normal;
in mat3 rotation;
in vec3 centre, object_colour, ground_colour, spot_colour, spot_position, spot_axis, map_reach, map_blur;
in vec4 window;  // The pixels that the object may cover: left, top, right and bottom.
in vec3 places;  // The image's tile, and its window's left and top among the windows.
#else
#define VARYING in
out vec4 colour;
#endif

// A lamp's map is the level plane through the object's centre, as far as `reach` from it. z is the depth.
vec3 on_map(vec3 point, int lamp, vec3 centre, vec3 spot_position, vec3 reach) {
    vec3 offset = point - centre, light = (lamp == SQUARE ? SQUARE_POSITION : spot_position) - centre;
    float height = offset.z / light.z;
    vec2 across = lamp == SUN ? offset.xy : (offset.xy - light.xy * height) / max(1.0 - height, 0.1);
    return clamp(vec3(across / reach[lamp], -offset.z / RADIUS), -0.98, 0.98) * 0.5 + 0.5;
}

vec3 srgb(vec3 light) {  // A polynomial in the square root, which costs far less than pow.
    vec3 root = sqrt(min(light, 1.0));
    return max(((0.1728 * root - 0.4617) * root + 1.3176) * root - 0.027, 0.0);
}

float fresnel(float cosine, float index) {
    float g = sqrt(cosine * cosine + index * index - 1.0), more = g + cosine, less = g - cosine;
    vec2 parts = less * vec2(cosine * less + 1.0, cosine * more - 1.0) / (more * (cosine * less + 1.0));
    return dot(parts, parts) / 2.0;
}

// Rubber under the three lamps, of which `lit` shows: Lambert and a Beckmann gloss. The velvet is taken as dim Lambert.
// The vectors from `cosines` on have a component for each lamp.
vec3 shade(vec3 point, vec3 normal, vec3 albedo, vec3 lit, vec3 spot_position, vec3 spot_axis, vec3 spot_colour) {
    vec3 eye = normalize(CAMERA - point), to_square = SQUARE_POSITION - point, to_spot = spot_position - point;
    vec2 near = inversesqrt(vec2(dot(to_square, to_square), dot(to_spot, to_spot)));
    mat3 to_lamps = mat3(vec3(0, 0, 1), to_square * near.x, to_spot * near.y);
    float facing = clamp(dot(normal, eye), 0.05, 1.0), softness = 0.0023 + 0.13 * near.y;  // The spot's blend and size.
    float cone = smoothstep(-softness, softness, -dot(to_lamps[SPOT], spot_axis) - 0.9555);

    vec3 cosines = max(normal * to_lamps, 0.0);
    vec3 light = lit * vec3(0.5, near * near * vec2(50.0 / 4.0 * max(to_lamps[SQUARE].z, 0.0), 3000.0 / (4.0 * PI) * cone));
    vec3 secants = (2.0 + 2.0 * eye * to_lamps) / ((facing + cosines) * (facing + cosines));  // Squared, of the half vector.
    vec3 lobes = exp((1.0 - secants) / GLOSS_VARIANCE) * secants * secants * min(4.0 * cosines, 1.0) * light;
    float gloss = fresnel(facing, 1.2), diffuse = (1.0 - gloss) * (1.0 - 0.8 * fresnel(facing, 1.4));
    light *= cosines * diffuse;
    lobes *= gloss * 0.8 / (4.0 * GLOSS_VARIANCE * facing);
    return srgb((albedo * (light.x + light.y + light.z * spot_colour) + lobes.x + lobes.y + lobes.z * spot_colour) / PI);
}

#ifdef VERTEX
vec4 in_tile(vec2 share) {
    return vec4(vec2(share.x, (share.y + places.x) / TILES) * 2.0 - 1.0, 0.0, 1.0);
}
vec2 among_windows(vec2 pixel) {
    return (pixel - window.xy + places.yz) / WINDOWS_SIZE;
}
vec2 corner() {
    return vec2(gl_VertexID & 1, gl_VertexID >> 1);
}
#endif

#if defined(DEPTHS)  // The coarse mesh from one lamp. A tile has the three lamps' maps side by side.
#ifdef VERTEX
void main() {
    vec3 mapped = on_map(rotation * position + centre, LAMP, centre, spot_position, map_reach);
    gl_Position = in_tile(vec2((mapped.x + LAMP) / 3.0, mapped.y));
    gl_Position.z = mapped.z * 2.0 - 1.0;
}
#else
void main() {}
#endif

#elif defined(PENUMBRAE)  // How much of each lamp the ground sees, in a channel for each.
uniform sampler2DShadow depths;
VARYING vec2 share;
flat VARYING vec4 blur_and_tile;
#ifdef VERTEX
void main() {
    share = corner();
    blur_and_tile = vec4(map_blur, places.x);
    gl_Position = in_tile(share);
}
#else
float seen(int lamp, vec2 offset) {
    vec2 tap = clamp(share + offset * blur_and_tile[lamp], 0.02, 0.98);
    return textureLod(depths, vec3((tap + vec2(lamp, blur_and_tile.w)) / vec2(3.0, TILES), 0.999), 0.0);
}
float penumbra(int lamp) {
    const vec2 a = vec2(0.8, 0.33), b = vec2(-0.33, 0.8), c = vec2(0.2, 0.45), d = vec2(-0.45, 0.2);
    float outer = seen(lamp, a) + seen(lamp, b) + seen(lamp, -a) + seen(lamp, -b);
    return (outer + seen(lamp, c) + seen(lamp, d) + seen(lamp, -c) + seen(lamp, -d)) / 8.0;
}
void main() {
    colour = vec4(penumbra(SUN), penumbra(SQUARE), penumbra(SPOT), 1.0);
}
#endif

#elif defined(GROUND)  // Coarser than the image.
uniform sampler2D penumbrae;
VARYING vec2 view;
flat VARYING vec3 its_centre, its_colour, its_spot_colour, its_spot_position, its_spot_axis, its_reach;
flat VARYING float tile;
#ifdef VERTEX
void main() {
    view = (corner() - 0.5) * SIZE / FOCAL_LENGTH;
    its_centre = centre, its_colour = ground_colour, its_reach = map_reach, tile = places.x;
    its_spot_colour = spot_colour, its_spot_position = spot_position, its_spot_axis = spot_axis;
    gl_Position = in_tile(corner());
}
#else
float seen(vec3 point, int lamp) {
    vec2 mapped = on_map(point, lamp, its_centre, its_spot_position, its_reach).xy;
    return textureLod(penumbrae, vec2(mapped.x, (mapped.y + tile) / TILES), 0.0)[lamp];
}
void main() {
    vec3 ray = vec3(view, 1.0) * TO_CAMERA, point = CAMERA + ray * ((GROUND_Z - CAMERA.z) / ray.z);
    vec3 lit = vec3(seen(point, SUN), seen(point, SQUARE), seen(point, SPOT));
    colour = vec4(shade(point, vec3(0, 0, 1), its_colour, lit, its_spot_position, its_spot_axis, its_spot_colour), 1.0);
}
#endif

#elif defined(OBJECT)  // Shaded at its vertices, and drawn at 2x2 samples a pixel into its window alone.
uniform sampler2DShadow depths;
VARYING vec3 shaded;
#ifdef VERTEX
float seen(vec3 point, int lamp) {
    vec3 mapped = on_map(point, lamp, centre, spot_position, map_reach);
    return textureLod(depths, vec3((mapped.xy + vec2(lamp, places.x)) / vec2(3.0, TILES), mapped.z), 0.0);
}
void main() {
    vec3 point = rotation * position + centre, facing = rotation * normal, lifted = point + SHADOW_BIAS * facing;
    vec3 lit = vec3(seen(lifted, SUN), seen(lifted, SQUARE), seen(lifted, SPOT));
    shaded = shade(point, facing, object_colour, lit, spot_position, spot_axis, spot_colour);
    vec3 viewed = TO_CAMERA * (point - CAMERA);
    vec2 pixel = viewed.xy / viewed.z * FOCAL_LENGTH + SIZE / 2.0;
    gl_Position = vec4(among_windows(pixel) * 2.0 - 1.0, viewed.z / 10.0 - 1.0, 1.0);
}
#else
void main() {
    colour = vec4(shaded, 1.0);
}
#endif

#elif defined(WINDOW)  // The object over the ground. Four bilinear taps weigh 4x4 samples much as Blender's filter does.
uniform sampler2D samples, ground;
VARYING vec2 on_samples, on_image;
flat VARYING float tile;
#ifdef VERTEX
void main() {
    vec2 pixel = clamp(mix(window.xy + 1.0, window.zw - 1.0, corner()), 0.0, SIZE);
    on_samples = among_windows(pixel), on_image = pixel / SIZE, tile = places.x;
    gl_Position = vec4(on_samples * 2.0 - 1.0, 0.0, 1.0);
}
#else
vec3 tap(vec2 offset, vec3 behind) {  // Squared, which is close to linear light.
    vec4 object = texture(samples, on_samples + offset * 0.37 / WINDOWS_SIZE);
    vec3 shown = object.rgb + (1.0 - object.a) * behind;
    return shown * shown;
}
void main() {
    float down = clamp(on_image.y, 0.5 / GROUND_SIZE, 1.0 - 0.5 / GROUND_SIZE);
    vec3 behind = texture(ground, vec2(on_image.x, (down + tile) / TILES)).rgb;
    vec3 sum = tap(vec2(1, 1), behind) + tap(vec2(1, -1), behind) + tap(vec2(-1, 1), behind) + tap(vec2(-1, -1), behind);
    colour = vec4(sqrt(sum) / 2.0, 1.0);
}
#endif
#endif
