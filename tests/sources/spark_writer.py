"""Runs in Spark. Each line of its input is a JSON string of SQL, or a list that orders an equality delete."""

import json
import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()


def delete_by_equality(name, column, value):
    """Spark's SQL never writes these; Flink does, with the same classes."""
    jvm = spark._jvm
    iceberg = jvm.org.apache.iceberg
    table = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, name)
    schema = table.schema().select([column])
    row = iceberg.data.GenericRecord.create(schema)
    row.setField(column, value)
    file = table.io().newOutputFile(f"{table.location()}/data/equal-{table.currentSnapshot().snapshotId()}.parquet")
    ids = spark.sparkContext._gateway.new_array(jvm.int, 1)
    ids[0] = schema.findField(column).fieldId()
    builder = getattr(iceberg.data, "GenericFileWriterFactory$Builder")(table)
    factory = builder.equalityFieldIds(ids).equalityDeleteRowSchema(schema).build()
    output = iceberg.encryption.EncryptedFiles.plainAsEncryptedOutput(file)
    writer = factory.newEqualityDeleteWriter(output, table.spec(), None)
    writer.write(row)
    writer.close()
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit()
    spark.sql(f"REFRESH TABLE {name}")
    return []


for line in sys.stdin:
    order = json.loads(line)
    rows = spark.sql(order).collect() if isinstance(order, str) else delete_by_equality(*order)
    print("rows", json.dumps(rows, default=str), flush=True)
