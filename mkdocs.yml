site_name: tagkit
site_description: A graph of assertions on two clocks, in Polars frames.
strict: true
use_directory_urls: false  # so that the built site can be read from a folder
exclude_docs: "*.py"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # reading the manual needs no network
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/fence_examples.py]
            inherited_members: true
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
            show_bases: false
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              # One entry may describe several arguments. tests/test_docstrings.py checks the names.
              warn_unknown_params: false
              warn_missing_types: false

nav:
  - index.md
  - How to:
      - how-to/extracts.md
      - how-to/events.md
      - how-to/backtest.md
      - how-to/two-sources.md
      - how-to/audit.md
      - how-to/questions.md
  - model.md
  - Data in:
      - loading.md
      - writing.md
      - tables.md
      - events.md
      - trust.md
  - Answers out:
      - reading.md
      - sources.md
      - names.md
      - questions.md
      - patterns.md
      - analysis.md
      - walks.md
      - communities.md
      - themes.md
      - pictures.md
      - explorer.md
  - Other ways in:
      - command-line.md
      - graphql.md
      - spark.md
  - API:
      - api/graph.md
      - api/view.md
      - api/results.md
      - api/options.md
      - api/plot.md
      - api/functions.md
      - api/errors.md
  - Inside:
      - storage.md
      - performance.md
      - cronquestions.md
      - developing.md
