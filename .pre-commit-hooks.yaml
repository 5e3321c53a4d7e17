- id: bvsym
  name: check derivations
  description: Fails on a step that is an error. Set `args` to [] to fail on open steps too.
  entry: bvsym check --allow-empty
  args: [--allow-open]
  language: python
  files: (?i)\.(tex|ltx|latex|rnw|md|markdown|myst|qmd|rmd|ipynb)$
  require_serial: true
