"""Starts the servers that sources read, on this machine's loopback: MySQL, Kafka, and two catalogs of tables."""

import ctypes
import secrets
import site
import socket
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from tools.cluster import Service, ask, free_port, installed
from tools.paths import ROOT, from_dev
from tools.server import HOST


def source_tool(path: str) -> str:
    return str(from_dev("KYANITE_SOURCE_TOOLS") / path)


def find_clients() -> None:
    """Lets Python import the clients that tests/sources/environment.yml lists."""
    ctypes.CDLL(f"{sys.prefix}/lib/libstdc++.so.6")  # They would load the system's, which is too old for the rest.
    site.addsitedir(source_tool("lib/python3.12/site-packages"))


def java(jars: str, *arguments: str) -> list[str]:
    quick_start = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return [installed("lib/jvm/bin/java"), *quick_start, "-cp", f".:{source_tool('jars/' + jars)}/*", *arguments]


def make_certificate(folder: Path) -> Path:
    """Writes key.pem and, for this machine's loopback, cert.pem, which it returns."""
    folder.mkdir(parents=True, exist_ok=True)
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem"
    names = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=IP:{HOST}"]
    subprocess.run([*command.split(), *names], cwd=folder, capture_output=True, check=True)
    return folder / "cert.pem"


class Mysql(Service):
    """It offers TLS, and has the user `kyanite`."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.password = secrets.token_hex()
        self.certificate = make_certificate(folder)
        (folder / "users.sql").write_text(
            f"CREATE USER IF NOT EXISTS kyanite IDENTIFIED BY '{self.password}';\nGRANT SELECT ON *.* TO kyanite;\n"
        )
        server = [source_tool("bin/mysqld"), "--no-defaults", "--user=root", f"--datadir={folder}/data"]
        subprocess.run([*server, "--initialize-insecure"], check=True, capture_output=True)
        files = {"socket": "socket", "init-file": "users.sql", "ssl-cert": "cert.pem", "ssl-key": "key.pem"}
        options = [f"--bind-address={HOST}", f"--port={self.port}", "--mysqlx=OFF", "--skip-log-bin"]
        super().__init__(folder, [*server, *options, *(f"--{name}={folder / file}" for name, file in files.items())])

    def run(self, sql: str) -> list[list[str]]:
        client = [source_tool("bin/mysql"), "--no-defaults", f"--socket={self.folder}/socket", "--user=root"]
        options = ["--batch", "--skip-column-names", "--default-character-set=utf8mb4"]
        done = subprocess.run([*client, *options], input=sql, capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            raise OSError(done.stderr)
        return [line.split("\t") for line in done.stdout.splitlines()]

    def is_ready(self) -> bool:
        return bool(self.run("SELECT 1"))


class Kafka(Service):
    """One broker. `port` is open to all; `secure_port` wants TLS, and the user `kyanite` by SASL."""

    def __init__(self, folder: Path) -> None:
        self.port, self.secure_port, controller = free_port(), free_port(), free_port()
        self.address = f"{HOST}:{self.port}"
        self.password = secrets.token_hex()
        self.certificate = make_certificate(folder)
        (folder / "keys.pem").write_text((folder / "key.pem").read_text() + self.certificate.read_text())
        listeners = f"PLAINTEXT://{self.address},SASL_SSL://{HOST}:{self.secure_port}"
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_kyanite="{self.password}";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "listeners": f"{listeners},CONTROLLER://{HOST}:{controller}",
            "advertised.listeners": listeners,
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{HOST}:{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "keys.pem",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "broker.session.timeout.ms": "3000",
            "broker.heartbeat.interval.ms": "500",
            "offsets.topic.replication.factor": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "transaction.state.log.num.partitions": "1",
        }
        (folder / "server.properties").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        prepare = ["kafka.tools.StorageTool", "format", "-t", "a3lhbml0ZS10ZXN0cy0wMQ", "-c", "server.properties"]
        subprocess.run(java("kafka", *prepare), cwd=folder, check=True, capture_output=True)
        super().__init__(folder, java("kafka", "kafka.Kafka", "server.properties"))

    def is_ready(self) -> bool:
        return "Kafka Server started" in self.log()


class RestCatalog(Service):
    """Apache Iceberg's own servlet, with the tables in the same folder."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.token = secrets.token_hex()
        program = ROOT / "tests" / "sources" / "RestCatalog.java"
        super().__init__(folder, java("rest", str(program), HOST, str(self.port), str(folder), self.token))

    def is_ready(self) -> bool:
        return ask(self.port, "GET", "/v1/config")[0] == 401


class Metastore(Service):
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        classes = "org.apache.hadoop.hive.metastore"
        settings: Mapping[str, str] = {
            "metastore.thrift.bind.host": HOST,
            "metastore.warehouse.dir": str(folder / "warehouse"),
            "javax.jdo.option.ConnectionURL": "jdbc:derby:tables;create=true",
            "datanucleus.schema.autoCreateAll": "true",
            "metastore.schema.verification": "false",
            "metastore.try.direct.sql": "false",
            "metastore.expression.proxy": f"{classes}.DefaultPartitionExpressionProxy",
            "metastore.task.threads.always": f"{classes}.events.EventCleanerTask",
            "metastore.housekeeping.threads.on": "false",
            "metastore.compactor.initiator.on": "false",
            "metastore.compactor.cleaner.on": "false",
        }
        opened = "--add-opens=java.base/java.net=ALL-UNNAMED"
        super().__init__(folder, java("metastore", opened, f"{classes}.HiveMetaStore", "-p", str(self.port)))
        lines = [f"<property><name>{name}</name><value>{value}</value></property>" for name, value in settings.items()]
        (folder / "metastore-site.xml").write_text(f"<configuration>{''.join(lines)}</configuration>")

    def is_ready(self) -> bool:
        socket.create_connection((HOST, self.port)).close()
        return True
