"""Kafka's topics, against the messages that were committed."""

import json
import secrets
import shutil
import subprocess
from pathlib import Path

import duckdb
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from tests.sources.support import BY_CITY, MODEL, SourceCase, by_city, slow, start
from tools.server import ADMIN, HOST, eventually
from tools.source_servers import Kafka


def setUpModule():
    global broker
    broker = start(Kafka)


class KafkaTest(SourceCase):
    def setUp(self):
        super().setUp()
        self.settings = {"bootstrap.servers": broker.address, "log_level": 0}
        self.admin, self.producer = AdminClient(self.settings), Producer(self.settings)
        self.topic = "sales-" + secrets.token_hex(4)
        self.create_topic()
        self.sent = []

    def create_topic(self):
        self.admin.create_topics([NewTopic(self.topic, 3)])[self.topic].result()

    def definition(self, keys="format: json", connection=None):
        connection = connection or f"url: 'kafka://{broker.address}'"
        return (
            f"connections: {{events: {{{connection}}}}}\n"
            f"tables: [{{name: sales, connection: events, topic: {self.topic}, {keys},\n"
            f"          columns: {{day: date, city: varchar, n: bigint}}}}]\n{MODEL}"
        )

    def produce(self, *messages, partition=0):
        for message in messages:
            self.producer.produce(self.topic, message, partition=partition)
        self.assertEqual(self.producer.flush(60), 0)

    def send(self, count, month=1):
        for number in range(len(self.sent), len(self.sent) + count):
            self.sent.append(
                {"day": f"2024-{month:02}-{number % 28 + 1:02}", "city": f"city {number % 5}", "n": number}
            )
            self.producer.produce(self.topic, json.dumps(self.sent[-1]), partition=number % 3)
        self.produce()

    def assert_same(self):
        self.assert_cube_and_source(BY_CITY, by_city(self.sent))

    def test_a_build_takes_what_is_new(self):
        self.apply(self.definition())
        self.assert_rows(BY_CITY, [])
        self.send(100)
        self.assertEqual(self.source_status()["messages_behind"], 100)
        self.assertEqual(self.built_months(), ["2024-01"])
        self.send(10, month=3)
        self.assertEqual(self.built_months(), ["2024-03"])
        self.assertEqual(self.built_months(), [])
        self.assert_same()
        self.admin.create_partitions([NewPartitions(self.topic, 4)])[self.topic].result()
        self.producer = Producer(self.settings)
        self.sent.append({"day": "2024-01-01", "city": "new", "n": 1})
        self.produce(json.dumps(self.sent[-1]), partition=3)
        self.succeed("build")
        self.assert_same()

    def test_only_committed_messages_count(self):
        self.apply(self.definition())
        self.producer = Producer({**self.settings, "transactional.id": self.topic})
        self.producer.init_transactions()
        for end in (self.producer.commit_transaction, self.producer.abort_transaction) * 2:
            committed = list(self.sent)
            self.producer.begin_transaction()
            self.send(10)
            self.succeed("build")
            self.assert_rows(BY_CITY, by_city(committed))
            end()
            self.sent = committed if end == self.producer.abort_transaction else self.sent
            eventually(lambda: self.succeed("build") and self.source_status()["rows"] == len(self.sent))
        self.assert_same()

    def test_bad_messages_are_kept_aside_with_their_offsets(self):
        bad = [b"{", b"[1]", b'{"n": "many"}', b'{"n": 1.5}', b'{"day": "2024-02-30"}', b'{"city": "\xff"}']
        self.produce(*bad)
        self.send(5)
        self.apply(self.definition())
        self.assert_same()
        status = self.source_status()
        self.assertEqual(status["messages_set_aside"], len(bad))
        files = [str(Path(self.site.home, file)) for file in status["set_aside_files"]]
        kept = duckdb.execute('SELECT "offset", message FROM read_parquet(?) ORDER BY 1', [files]).fetchall()
        self.assertEqual(kept, list(enumerate(bad)))

    def test_the_last_of_two_keys_counts(self):
        self.produce(b'{"city": "a", "n": 1, "n": 2, "city": null}')
        self.apply(self.definition())
        self.assert_cube_and_source(BY_CITY, [(None, 2, 1)])

    def test_all_its_times_are_in_one_zone(self):
        self.produce(message := b'{"day": "2024-01-01T23:00:00Z"}')
        self.apply(self.definition().replace("day: date", "day: timestamp"))
        self.apply("time_zone: Asia/Tokyo\ntables: [{name: other, sql: SELECT 1 AS one}]")
        self.produce(message)
        self.succeed("build")
        self.assert_rows("SELECT day::VARCHAR FROM sales", [("2024-01-02 08:00:00",)] * 2)

    def test_csv(self):
        self.produce(b'2024-01-01,"a,""b",5\r\n', b"2024-01-02,,7", b"2024-01-02,c", b"2024-01-02,c,1,2")
        self.apply(self.definition("format: csv"))
        self.assert_cube_and_source(BY_CITY, [('a,"b', 5, 1), (None, 7, 1)])
        self.assertEqual(self.source_status()["messages_set_aside"], 2)

    def test_messages_lost_to_retention_are_an_error(self):
        self.send(30)
        self.apply(self.definition())
        self.produce(b'{"n": 1}', b'{"n": 2}')
        for deletion in self.admin.delete_records([TopicPartition(self.topic, 0, 12)]).values():
            deletion.result()
        self.assert_names(self.refusal("build"), self.topic, 10, "--allow-data-loss")
        self.assert_same()
        self.assert_names(self.refusal("drop", "--table", "sales"), "sales")
        self.send(3)
        self.succeed("build", "--allow-data-loss")
        self.assert_same()

    def test_a_topic_that_is_made_again_is_an_error(self):
        self.send(3)
        self.apply(self.definition())
        self.admin.delete_topics([self.topic])[self.topic].result()
        self.create_topic()
        self.producer = Producer(self.settings)
        self.produce(*[b'{"n": 1}'] * 5)
        self.assert_names(self.refusal("build"), self.topic)
        self.assert_same()

    @slow
    def test_a_broker_that_is_restored_to_fewer_messages_is_an_error(self):
        self.send(3)
        self.apply(self.definition())
        broker.stop()
        subprocess.run(["cp", "-a", "data", "older"], cwd=broker.folder, check=True)
        broker.start()
        self.send(30)
        self.succeed("build")
        broker.stop()
        shutil.rmtree(broker.folder / "data")
        (broker.folder / "older").rename(broker.folder / "data")
        broker.start()
        self.assert_names(self.refusal("build"), self.topic, "offsets 1 to 10")
        self.assert_same()

    def test_each_message_counts_once_across_kills(self):
        self.apply(self.definition())
        self.kill_builds(lambda: self.send(2000), self.assert_same)

    def test_a_server_follows_through_kills_and_an_outage(self):
        self.apply(self.definition())
        self.site.add_user(ADMIN, "admin")

        def is_current():
            rows = self.site.request("POST", "/api/v1/query", {"sql": BY_CITY}).json["rows"]
            return sorted(map(tuple, rows)) == sorted(by_city(self.sent))

        for _ in range(3):
            self.site.start()
            self.send(500)
            eventually(is_current)
            self.send(500)
            self.site.kill()
        self.site.start()
        eventually(is_current)
        broker.stop()
        try:
            self.assertTrue(is_current())
            self.assert_names(self.refusal("build"), "events")
        finally:
            broker.start()
        self.send(7)
        eventually(is_current)
        self.site.stop()
        self.succeed("build")
        self.assert_same()

    def test_tls_and_sasl(self):
        self.send(9)
        url = f"kafka://kyanite@{HOST}:{broker.secure_port}?mechanism=PLAIN"
        self.site.environment["SECRET"] = broker.password
        self.assert_names(self.apply_refusal(self.definition(connection=f"url: '{url}', password_env: SECRET")), "SSL")
        self.apply(self.definition(connection=f"url: '{url}&sslrootcert={broker.certificate}', password_env: SECRET"))
        self.assert_same()
        message = self.refusal("build", SECRET="a wrong secret")
        self.assert_names(message, "events", "password")
        self.assertNotIn("a wrong secret", message)
        self.assert_not_stored(broker.password)

    def test_init(self):
        self.send(50)
        self.apply(self.succeed("init", f"kafka://{broker.address}", "--table", self.topic).stdout)
        table = self.answer("SHOW TABLES")["rows"][0][0]
        self.assert_rows(BY_CITY.replace("sales", f'"{table}"'), by_city(self.sent), "cube")
