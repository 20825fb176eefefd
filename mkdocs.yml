site_name: pgmpy_ext
site_description: Learn Bayesian networks from little data, on top of pgmpy
theme:
  name: readthedocs
  highlightjs: false
nav:
  - Home: index.md
  - Coming from pgmpy: from-pgmpy.md
  - Your data: data.md
  - Asking questions: questions.md
  - Diagnosis: diagnosis.md
  - Methods:
      - Tables from rows: entropy-adaptive.md
      - Expert constraints: cmap.md
      - Transfer: transfer.md
      - Missing cells: missing.md
      - Structure: structure.md
      - Information flow: information-flow.md
      - Discretisation: discretization.md
      - Decisions: decisions.md
  - Updating, saving and sharing: sharing.md
  - Plots: plots.md
  - Results: results.md
  - API reference: api.md
  - Architecture: architecture.md
markdown_extensions: [tables, fenced_code, toc]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {docstring_style: numpy, docstring_options: {warnings: false}, show_root_heading: true, show_source: false, heading_level: 3}
