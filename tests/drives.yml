# The storage servers that tests and benchmarks start, and what installs those that conda-forge lacks.
name: tablepub-drives
channels:
  - conda-forge
  - nodefaults
dependencies:
  - minio-server=2025
  - rclone=1
  - openssh=10
  - krb5=1
  - nodejs=22
  - openjdk=21
  - maven=3
  - go-nocgo=1
