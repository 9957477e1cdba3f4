"""Put birds mostly in their own kind of place, and print a classifier's accuracy on each group of unseen photos.

Run it as `python waterbirds.py BIRDS PLACES`, with the two folders that waterbirds.yaml describes.
"""

import sys
from pathlib import Path

from sklearn.linear_model import RidgeClassifier

import worldgen as wg

world = wg.load(Path(__file__).with_suffix(".yaml"), assets={"birds": sys.argv[1], "places": sys.argv[2]}, size=32)
train = world.split("train").samples(1000)[:]
classifier = RidgeClassifier(alpha=1000).fit(train["image"].reshape(1000, -1) / 255, train["levels"][:, 0])

seen, shared = world.files(train), set()
for bird in world.levels["bird"]:
    for place in world.levels["place"]:
        test = world.split("test").do(bird=bird, place=place).samples(200)[:]
        shared |= {file for pick, files in world.files(test).items() for file in set(files) & set(seen[pick])}
        print(f"{bird} on {place}: {classifier.score(test['image'].reshape(200, -1) / 255, test['levels'][:, 0]):.2f}")
print(f"test photos that were trained on: {len(shared)}")
