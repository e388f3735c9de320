# What the product is built from and runs on. Tools for tests are in tests/environment.yml.
name: tablepub
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=14
  - cmake=4
  - ninja=1
  - ccache=4
  - mold=2
  - pkg-config
  - libarrow=25
  - libparquet=25
  - libhwy=1.4
  - simdutf=8
  - fast_float=8
  - libiconv=1
  - isa-l=2
  - libsqlite=3.54
  - libpq=18
  - mariadb-connector-c=3.4
  - libduckdb=1.5
  - simdjson=4
  - expat=2
  - libutf8proc=2.11
  - cli11=2.7
  - fmt=12
  - nlohmann_json=3.12
  - xxhash=0.8
  - gtest=1.18
