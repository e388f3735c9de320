# Test runners, linters, and the independent readers and peers that tests and benchmarks compare with.
name: tablepub-tools
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytest=9
  - pytest-xdist=3
  - pyarrow=25
  - polars=1
  - numpy=2
  - duckdb-cli=1.5
  - sqlite=3.53
  - psycopg=3
  - pymysql=1
  - python-duckdb=1.5
  - openpyxl=3
  - xlsxwriter=3
  - fastavro=1
  - cramjam=2
  - zstandard
  - fastexcel=0.18
  - lxml=6
  - boto3=1
  - azure-storage-blob=12
  - pyftpdlib=2
  - pyopenssl
  - ruff=0.16
  - mypy=2
  - clang-tools=22
  - clang-22  # For the compiler headers that clang-tidy needs.
