site_name: errshape
site_description: How people, animals and classifiers differ in the shape of their errors
# Plain file names and system fonts, so that site/index.html opens without a server or a network.
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  palette: {primary: blue grey}
  features: [content.code.copy, navigation.footer, navigation.sections, toc.integrate]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 2}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            # Annotations stand in the signatures, and a tight docstring may skip a parameter.
            docstring_options: {warn_missing_types: false}
            members_order: source
            separate_signature: true
            show_signature_annotations: true
            line_length: 80
            merge_init_into_class: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            filters: ["!^_"]

nav:
  - Overview: index.md
  - Tutorial:
      - tutorial.md
  - How-to:
      - own-data.md
      - diff.md
      - curves.md
      - all-pairs.md
      - language-logs.md
      - compare-groups.md
      - Finding a bias: bias.md
      - subjects.md
      - grains.md
      - planning.md
      - report.md
      - Benchmark a model: benchmark.md
      - Your own network: own-network.md
      - perturbations.md
      - decoders.md
      - reproductions.md
  - Concepts:
      - concepts.md
  - Methods:
      - methods/profile.md
      - methods/confusions.md
      - methods/sampling-noise.md
      - methods/bias.md
      - methods/signatures.md
      - methods/simulation.md
      - methods/solver.md
      - calibration.md
  - Reference:
      - api.md
      - Functions and classes:
          - reference/analysis.md
          - reference/asymmetries.md
          - reference/choice.md
          - reference/ratedistortion.md
          - reference/signatures.md
          - reference/designs.md
          - reference/networks.md
          - reference/paper.md
      - file-formats.md
      - results.md
      - reference/tables.md
      - performance.md
      - architecture.md
