"""One Apache Kafka node on loopback, for trying things out, tests, fault runs and benchmarks.

Needs Java 17 or later, and Maven until the jars are cached. Imports only the standard library.
"""

import os
import re
import secrets
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

VERSION = "4.2.2"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spinestream"
USER = "spinestream"

DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>spinestream</groupId><artifactId>local</artifactId><version>1</version>
  <dependencies>{dependencies}</dependencies>
</project>
"""
_DEPENDENCY = (
    "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
)
_LOGGER = "org.slf4j:slf4j-simple:1.7.36"
JAVA_FLAGS = (
    "-Xms256m",
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
)
_ONE_SMALL_NODE = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 2000,
    "broker.heartbeat.interval.ms": 500,
    "log.cleaner.dedupe.buffer.size": 16 << 20,
    "log.index.size.max.bytes": 1 << 20,
}
_API_VERSIONS_REQUEST = struct.pack(">ihhih", 10, 18, 0, 1, -1)


class Unavailable(Exception):
    """Kafka cannot be had here. The message says why."""


def jars() -> Path:
    """Return the folder of Kafka's jars, which Maven fills on first use."""
    return fetched_jars(f"kafka-{VERSION}", f"org.apache.kafka:kafka_2.13:{VERSION}")


def fetched_jars(name: str, *artifacts: str, flags: Sequence[str] = ()) -> Path:
    """Return the cached folder `name`, with these GROUP:ARTIFACT:VERSION and all that they need."""
    folder = CACHE / name
    if not folder.is_dir():
        maven = program("mvn", f"Maven fetches {name}")
        print(f"Fetching {name} into {folder}; this happens once", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        listed = [_DEPENDENCY.format(*artifact.split(":")) for artifact in (*artifacts, _LOGGER)]
        goal = f"{DEPENDENCY_PLUGIN}:copy-dependencies"
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            Path(work, "pom.xml").write_text(POM.format(dependencies="".join(listed)))
            run(f"Maven could not fetch {name}", maven, "-B", "-q", *flags, goal, cwd=work)
            if not folder.is_dir():  # another process may have finished first
                Path(work, "target", "dependency").rename(folder)
    return folder


def free_ports(count: int) -> list[int]:
    """Return distinct loopback ports that nothing listens on."""
    with ExitStack() as stack:  # all stay open together, so that no port is given twice
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def self_signed(certificate: Path, key: Path) -> None:
    """Make a certificate for 127.0.0.1 and USER."""
    run(
        "OpenSSL could not make a certificate",
        program("openssl", "the TLS listeners need a certificate"),
        *("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "30", "-subj", f"/CN={USER}"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", str(key), "-out", str(certificate)),
    )


class Broker:
    """A broker whose files are in `directory`.

    Its ports and data last across `stop`, `kill` and `restart`.

    `address` takes plain connections, with every right. `settings` adds to the broker's
    configuration. `spare` gives the listeners' ports, which are otherwise any free ones.

    With `secure`, `addresses` also has SSL, SASL_PLAINTEXT and SASL_SSL listeners.
    There, `certificate` (with `key`) stands for both server and client, and USER logs in with
    `password` by PLAIN or SCRAM and has only the rights that ACLs give it. OAUTHBEARER takes any
    unsigned JWT that has not expired, and ends a connection when its token does.
    """

    def __init__(
        self,
        directory: Path,
        *,
        port: int = 0,
        secure: bool = False,
        settings: Mapping[str, object] | None = None,
        spare: Iterator[int] | None = None,
    ) -> None:
        self.directory = Path(directory).resolve()
        self.log = self.directory / "broker.log"
        self.configuration = self.directory / "server.properties"
        self.certificate = self.directory / "certificate.pem"
        self.key = self.directory / "key.pem"
        self.password = secrets.token_hex(12)
        self.process: subprocess.Popen[bytes] | None = None
        names = ["PLAINTEXT", "CONTROLLER"]
        if secure:
            names += ["SSL", "SASL_PLAINTEXT", "SASL_SSL"]
        ports = dict(zip(names, spare or free_ports(len(names)), strict=False))
        if port:
            ports["PLAINTEXT"] = port
        self.port = ports["PLAINTEXT"]
        self.addresses = {name: f"127.0.0.1:{number}" for name, number in ports.items()}
        self.address = self.addresses["PLAINTEXT"]
        self._secure = secure
        self._settings = dict(settings or {})
        self._node = 1
        self._quorum = {1: self}
        self._cluster = self._stored_cluster() or secrets.token_urlsafe(16)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self, timeout: float = 180) -> Self:
        """Start the broker and wait until it answers."""
        self.prepare()
        self.launch()
        return self.wait(timeout)

    def join(self, quorum: dict[int, "Broker"], node: int) -> None:
        """Be one of several nodes. They share the first one's password and certificate."""
        self._quorum = quorum
        self._node = node
        first = quorum[1]
        self._cluster = first._cluster
        self.password = first.password
        self.certificate = first.certificate
        self.key = first.key

    def launch(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*_java(), "kafka.Kafka", self.configuration],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Out of Ctrl-C's reach. In a session of its own, Linux would give each broker as
                # much processor time as all the workers together.
                process_group=0,
            )

    def wait(self, timeout: float = 180) -> Self:
        deadline = time.monotonic() + timeout
        try:
            while not self._answers():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise Unavailable(
                        "Kafka did not start. "
                        f"The end of {self.log}:\n{self.log.read_text()[-2000:]}"
                    )
                time.sleep(0.1)
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self) -> None:
        """Shut the broker down cleanly."""
        if self.process:
            self.process.terminate()
            self.process.wait()

    def kill(self) -> None:
        """End the broker at once, as a crash would."""
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self) -> None:
        """Shut the broker down, if it runs, and start it again."""
        self.stop()
        self.start()

    def _answers(self) -> bool:
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=1) as connection:
                connection.sendall(_API_VERSIONS_REQUEST)
                return bool(connection.recv(1))
        except OSError:
            return False

    def _stored_cluster(self) -> str | None:
        stored = self.directory / "data" / "meta.properties"
        return re.search(r"cluster.id=(.*)", stored.read_text())[1] if stored.exists() else None

    def prepare(self) -> None:
        """Write the configuration, and format the data folder if it is new."""
        self.directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        listeners = {name: f"{name}://{address}" for name, address in self.addresses.items()}
        protocols = {name: name for name in listeners} | {"CONTROLLER": "PLAINTEXT"}
        settings = {
            **_ONE_SMALL_NODE,
            "log.dirs": self.directory / "data",
            "listeners": ",".join(listeners.values()),
            "advertised.listeners": ",".join(listeners.values()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{protocol}" for name, protocol in protocols.items()
            ),
            "controller.quorum.voters": ",".join(
                f"{node}@{broker.addresses['CONTROLLER']}" for node, broker in self._quorum.items()
            ),
            "node.id": self._node,
            **(self._security() if self._secure else {}),
            **self._settings,
        }
        self.configuration.write_text(
            "".join(f"{name}={value}\n" for name, value in settings.items())
        )
        if not self._stored_cluster():
            command = [
                "kafka.tools.StorageTool",
                "format",
                f"--cluster-id={self._cluster}",
                "-c",
                str(self.configuration),
            ]
            if self._secure:
                command += [
                    f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={self.password}]"
                    for bits in (256, 512)
                ]
            run(
                "Kafka could not prepare its folder (it needs Java 17 or later)", *_java(), *command
            )

    def _security(self) -> dict[str, object]:
        keystore = self.key.with_name("keystore.pem")
        if not keystore.exists():
            self_signed(self.certificate, self.key)
            keystore.write_text(self.key.read_text() + self.certificate.read_text())
        package = "org.apache.kafka.common.security"
        logins = {
            "plain": f'{package}.plain.PlainLoginModule required user_{USER}="{self.password}";',
            "scram-sha-256": f"{package}.scram.ScramLoginModule required;",
            "scram-sha-512": f"{package}.scram.ScramLoginModule required;",
            "oauthbearer": f"{package}.oauthbearer.OAuthBearerLoginModule required;",
        }
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(logins).upper(),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            # Any limit makes a session end with its token.
            "connections.max.reauth.ms": 24 * 3_600_000,
            **{
                f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
                for listener in ("sasl_plaintext", "sasl_ssl")
                for mechanism, login in logins.items()
            },
        }


def _java() -> list[str]:
    return [program("java", "Kafka needs Java 17 or later"), *JAVA_FLAGS, "-cp", f"{jars()}/*"]


def program(name: str, why: str) -> str:
    path = shutil.which(name)
    if path:
        return path
    raise Unavailable(f"`{name}` is not on PATH, and {why}. Install it and try again.")


def run(failure: str, *command: str, cwd: str | None = None) -> None:
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode:
        raise Unavailable(f"{failure}:\n{done.stdout.strip()[:2000]}")
