site_name: worldgen
site_description: Declare a causal world in a short spec, and render data sets from it
use_directory_urls: false  # So that the site also opens as files.
hooks: [docs/outside.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, worldgen]
exclude_docs: "*.py"
not_in_nav: /repository/
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: material
  font: false  # The site loads nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight: {extend_pygments_lang: [{name: yml, lang: yaml}]}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_", "^__add__$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_bases: false
            show_if_no_docstring: true
            show_overloads: false
            show_attribute_values: false
            show_source: false
            show_root_heading: true
            line_length: 80

nav:
  - index.md
  - Start:
      - Tutorial: tutorial.md
      - Gallery: gallery.md
      - explorer.md
      - glossary.md
  - Guides:
      - guides/training-loop.md
      - guides/shortcut.md
      - guides/weak-supervision.md
      - guides/objects.md
      - guides/video.md
      - guides/agents.md
      - guides/meshes.md
      - guides/renderer.md
  - Write a world: [spec.md, extending.md, studies.md, placement.md, physics.md, assets.md, collections.md]
  - Choose its look: [renderers.md, room.md, studio.md, canvas.md, gpu.md]
  - Make data: [datasets.md, interventions.md, recipes.md, sequences.md, densities.md]
  - Keep data: [store.md, scale.md, formats.md, exports.md]
  - Train and score: [training.md, metrics.md, reports.md]
  - Look up a name: [api.md, commands.md]
  - Check a claim: [figures.md, reproductions.md, comparison.md]
  - The project: [repository/CHANGELOG.md, architecture.md, repository/CONTRIBUTING.md]
