site_name: authorlab
theme:
  name: material
  font: false # nothing is fetched from elsewhere
  features: [navigation.sections, content.code.copy]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            show_root_heading: true
            show_source: false
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
use_directory_urls: false
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
nav:
  - index.md
  - Guides:
      - guides/your-data.md
      - guides/who-wrote-this.md
      - guides/did-they-write-it.md
      - guides/texts-without-labels.md
      - guides/profile-authors.md
      - guides/whose-interests-moved.md
      - guides/topic-models.md
      - guides/match-reviewers.md
      - guides/what-will-they-like.md
      - guides/next-item.md
      - guides/python.md
      - guides/library.md
      - guides/reproduce-a-paper.md
      - guides/sweep-and-track.md
      - guides/add-your-own.md
  - Studies:
      - studies/federalist.md
      - studies/state-of-the-union.md
      - studies/movielens.md
  - Methods:
      - methods/attribution.md
      - methods/topic-models.md
      - methods/dgea.md
      - methods/changes.md
      - methods/ranking.md
      - methods/ratings.md
      - methods/polarity.md
  - Results:
      - results/attribution.md
      - results/unlabelled.md
      - results/topic-models.md
      - results/dgea.md
      - results/ranking.md
      - results/ratings.md
      - results/polarity.md
      - results/speed.md
      - results/papers.md
  - Reference:
      - reference/data.md
      - reference/outputs.md
      - reference/run-directory.md
      - reference/commands.md
      - reference/models.md
      - reference/settings.md
      - reference/python.md
  - architecture.md
