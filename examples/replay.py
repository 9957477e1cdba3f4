"""Play pong by a policy, then replay the episode with one action changed, and save both films side by side.

python examples/replay.py [SEED]
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

import worldgen as wg
from worldgen.gym import Env

world = wg.load("pong", size=128, parameters={"speed": 3})
env, seed = Env(world, terminated=False, steps=60), int(sys.argv[1]) if len(sys.argv) > 1 else 0
START = {"ball_x": 7, "ball_direction": -1.3, "score_left": 0, "score_right": 0}  # The ball heads for the agent.
Factors = dict[str, float]


def play(policy: Callable[[int, Factors], float]) -> tuple[list[Any], list[Factors], list[float]]:
    """The pictures, true factors and rewards of an episode. The seed fixes all of its noise."""
    image, info = env.reset(seed=seed, options=START)
    film, factors, rewards = [image], [dict(zip(world.factors, info["factors"], strict=True))], [0.0]
    truncated = False
    while not truncated:
        image, reward, _, truncated, info = env.step([policy(len(film), factors[-1])])
        film.append(image)
        factors.append(dict(zip(world.factors, info["factors"], strict=True)))
        rewards.append(reward)
    return film, factors, rewards


film, factors, rewards = play(lambda step, now: now["ball_y"])
actions = [frame["paddle_left_y"] for frame in factors]

# The last action before the agent first returns the ball. In the replay it takes the paddle to the far corner.
changed = next(step for step, after in enumerate(factors[1:]) if after["ball_direction"] > 0)
actions[changed] = -14 * np.sign(actions[changed])
other_film, _, other_rewards = play(lambda step, now: actions[step])

first = next(step for step in range(len(film)) if (film[step] != other_film[step]).any())
print(f"Action {changed} was changed, and the films part in frame {first}.")
print(f"Over the next six steps the policy gains {sum(rewards[changed:][:7]):g},", end=" ")
print(f"and the replay {sum(other_rewards[changed:][:7]):g}.")
frames = [Image.fromarray(np.hstack(pair)) for pair in zip(film, other_film, strict=True)]
frames[0].save("replay.gif", save_all=True, append_images=frames[1:], duration=120, loop=0)
