# The database servers that tests and benchmarks start. MySQL's libraries conflict with PyArrow's.
name: tablepub-servers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18
  - mysql-server=9.6
  - mysql-client=9.6
