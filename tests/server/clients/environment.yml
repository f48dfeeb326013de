# The drivers that the PostgreSQL tests run. psqlODBC needs an older libpq than the toolchain's environment has.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - psqlodbc=17
  - python=3.12
  - pyodbc=5
