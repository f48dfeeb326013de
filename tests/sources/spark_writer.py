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
    rows = jvm.java.util.ArrayList()
    rows.add(row)
    file = table.io().newOutputFile(f"{table.location()}/data/equal-{table.currentSnapshot().snapshotId()}.parquet")
    ids = spark.sparkContext._gateway.new_array(jvm.int, 1)
    ids[0] = schema.findField(column).fieldId()
    factory = iceberg.data.GenericAppenderFactory(table.schema(), table.spec(), ids, schema, None)
    output = iceberg.encryption.EncryptedFiles.plainAsEncryptedOutput(file)
    writer = factory.newEqDeleteWriter(output, iceberg.FileFormat.PARQUET, None)
    writer.write(rows)
    writer.close()
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit()
    spark.sql(f"REFRESH TABLE {name}")
    return []


for line in sys.stdin:
    order = json.loads(line)
    rows = spark.sql(order).collect() if isinstance(order, str) else delete_by_equality(*order)
    print("rows", json.dumps(rows, default=str), flush=True)
