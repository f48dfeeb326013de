# MySQL, and the Python clients that write what the sources' tests read. Kafka and the catalogs are in jars/.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip=26
  - mysql-server=9.6
  - mysql-client=9.6
  - pip:
      - confluent-kafka==2.*
      - deltalake==1.7.*
      - pyarrow==25.*
      - pyiceberg[hive,pyiceberg-core,sql-sqlite]==0.12.*
