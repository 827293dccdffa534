# What jobs need under `--sdm conda`: the dependencies in pyproject.toml, but for Snakemake itself.
# They find Snakemake and this package where the run was started from.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - huggingface-hub==2.9.0
      - hf-xet==1.8.2
      - httpx2==2.18.4
      - isal==1.9.1
      - mibz2==0.5.39
      - msgspec==0.23.0
      - numpy==2.4.6
      - pandas==3.1.2
      - polars==2.2.0
      - polars-genson==1.6.0
      - pq-glue==0.3.0
      - pyarrow==27.0.0
      - pygments==2.21.1
      - pyyaml==6.0.5
      - tenacity==9.2.1
