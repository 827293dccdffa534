# What jobs need under `--sdm conda`: the dependencies but Snakemake, in the versions of constraints.txt. They are repeated
# here because Snakemake copies this file before it installs it, and a test keeps the two the same.
# Jobs find Snakemake and this package where the run was started from.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - anyio==4.17.0
      - cachetools==8.0.5
      - duckdb==2.0.1
      - fsspec==2026.9.0
      - hf-xet==1.8.2
      - httpx2==2.18.4
      - huggingface-hub==2.9.0
      - humanize==4.17.0
      - isal==1.9.1
      - lark==1.3.1
      - mibz2==0.5.39
      - msgspec==0.23.0
      - numpy==2.4.6
      - pandas==3.1.2
      - polars==2.2.0
      - polars-genson==1.6.0
      - pq-glue==0.3.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pygments==2.21.1
      - python-mimeparse==2.0.0
      - pyyaml==6.0.5
      - rapidfuzz==4.0.1
      - regex==2026.12.32
      - starlette==1.11.2
      - tenacity==9.2.1
      - tqdm==4.70.2
      - uvicorn==0.58.0
