# Kylin's Python client, which needs an older Python and SQLAlchemy than the toolchain's environment has.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip=26
  - setuptools=80
  - sqlalchemy=1.3
  - pip:
      - kylinpy==2.8.4
