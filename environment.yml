# From the checkout's root: conda env create -f environment.yml && conda activate buffetlab
name: buffetlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  # Snakemake needs immutables, which has no wheel.
  - c-compiler
  - pip
  - pip:
      - --constraint requirements.txt
      - --editable .[slurm]
