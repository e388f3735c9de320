# The loaders that tablepub is timed beside on PostgreSQL. conda-forge has no current build of them.
name: tablepub-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - adbc-driver-postgresql==1.13.*
      - dlt[postgres,parquet]==1.31.*
