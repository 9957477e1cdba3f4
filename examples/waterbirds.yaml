worldgen: 1
name: waterbirds
parameters:
  agreement: 0.95               # How often a bird is in its own kind of place.
assets:
  birds: birds                  # landbird/ and waterbird/, cut out, with transparent surroundings.
  places: places                # land/ and water/
factors:
  bird: {labels: [landbird, waterbird], weights: [77, 23]}
  place:
    labels: [land, water]
    given: bird
    table: {landbird: [agreement, 1 - agreement], waterbird: [1 - agreement, agreement]}
  photo: {picks: birds, class: bird}
  view: {picks: places, class: place}
holdout: 0.2
render:
  renderer: canvas
  size: 64
  inputs:
    background: view
    object1: {shape: photo, width: 0.6}
