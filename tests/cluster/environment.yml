# The servers that the cluster's tests start. PostgreSQL is in the main environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pyspark=4.1
  - openjdk=21
  - seaweedfs=4.18
  - nginx=1
