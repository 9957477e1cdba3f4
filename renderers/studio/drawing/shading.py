"""Find the light that the camera sees along a bundle's rays, from where they have landed."""

from typing import NamedTuple

from worldgen.compiling import device

from ...kit.lanes import Plane, load, where
from ...kit.vectors import added, along, load_vector, product, store_vector, vector_at
from .bounce import Glows, has_indirect_light, light_indirectly
from .bundle import PACKET, next_bit
from .lamps import light_directly
from .mirrors import REFLECTIONS, follow_mirrors
from .shadow_maps import Shadows
from .stage import SHOT, SKY, Stage
from .surfaces import add_emitted, describe


class Lighting(NamedTuple):
    shadows: Shadows
    glows: Glows


@device
def shade(stage: Stage, lighting: Lighting, bundle: Plane, active: int) -> None:
    """Add to `seen` in the active packets. Their other fields are used up."""
    for reflections in range(REFLECTIONS + 1):
        if reflections:
            active = follow_mirrors(stage, bundle, active, reflections == 1)
        if not active:
            break
        describe(stage, bundle, active)
        light_directly(stage, lighting.shadows, bundle, active, True)
        if has_indirect_light(stage.shot):
            light_indirectly(stage, lighting.glows, bundle, active, reflections < REFLECTIONS)
        if stage.shot[0, SHOT.emits]:
            add_emitted(bundle, active)
        remaining = active
        while remaining:
            packet, remaining = next_bit(remaining)
            open_sky = where(load(bundle, packet, PACKET.owner) == SKY, 1.0, 0.0)
            radiance = along(load_vector(bundle, packet, PACKET.radiance), open_sky, vector_at(stage.shot, 0, SHOT.sky))
            arriving = product(load_vector(bundle, packet, PACKET.weight), radiance)
            store_vector(bundle, packet, PACKET.seen, added(load_vector(bundle, packet, PACKET.seen), arriving))
