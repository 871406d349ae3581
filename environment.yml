# conda env create -f environment.yml && conda activate genpapers
# The dependencies are listed in pyproject.toml and pinned in constraints.txt.
name: genpapers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
