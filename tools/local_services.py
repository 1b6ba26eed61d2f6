"""Apicurio Registry, PostgreSQL and Debezium on loopback, for `tools/check-services`.

Needs Java 17 or later, PostgreSQL's server programs, and Maven until the jars are cached.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

from local_kafka import (
    CACHE,
    DEPENDENCY_PLUGIN,
    JAVA_FLAGS,
    POM,
    Unavailable,
    fetched_jars,
    free_ports,
    program,
    run,
)

APICURIO = "2.1.5.Final"  # later ones cannot be built from Maven's central repository alone
DEBEZIUM = "3.7.1.Final"
_CONNECT = "4.2.1"
_DEBEZIUM_JARS = (
    f"org.apache.kafka:connect-runtime:{_CONNECT}",
    f"org.apache.kafka:connect-json:{_CONNECT}",
    f"io.debezium:debezium-connector-postgres:{DEBEZIUM}",
)
_AVRO_CONVERTER = f"io.apicurio:apicurio-registry-utils-converter:{APICURIO}"
_START_SECONDS = 300
_APICURIO_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>spinestream</groupId><artifactId>registry</artifactId><version>1</version>
  <dependencyManagement><dependencies><dependency>
    <groupId>io.apicurio</groupId><artifactId>apicurio-registry</artifactId>
    <version>{APICURIO}</version><type>pom</type><scope>import</scope>
  </dependency></dependencies></dependencyManagement>
  <dependencies>
    <dependency>
      <groupId>io.apicurio</groupId><artifactId>apicurio-registry-app</artifactId>
      <version>{APICURIO}</version>
      <exclusions><exclusion>
        <groupId>com.github.everit-org.json-schema</groupId><artifactId>*</artifactId>
      </exclusion></exclusions>
    </dependency>
    <dependency>
      <groupId>com.github.erosb</groupId><artifactId>everit-json-schema</artifactId>
      <version>1.14.1</version>
    </dependency>
  </dependencies>
  <build><plugins><plugin>
    <groupId>io.quarkus</groupId><artifactId>quarkus-maven-plugin</artifactId>
    <version>2.2.3.Final</version>
    <executions><execution><goals><goal>build</goal></goals></execution></executions>
  </plugin></plugins></build>
</project>
"""
# Apicurio's POMs name other repositories. This sends Maven to its default one for everything.
_ONE_REPOSITORY = """<settings><mirrors><mirror>
  <id>central</id><mirrorOf>*</mirrorOf><url>{url}</url>
</mirror></mirrors></settings>
"""
_INDEX_THE_APP = """
quarkus.index-dependency.app.group-id=io.apicurio
quarkus.index-dependency.app.artifact-id=apicurio-registry-app
"""


class Apicurio:
    """A registry that keeps its schemas in memory. `url` has Confluent's API."""

    def __init__(self, directory: Path) -> None:
        [self._port] = free_ports(1)
        self._log = directory / "apicurio.log"
        self.url = f"http://127.0.0.1:{self._port}/apis/ccompat/v6"
        self.own_url = f"http://127.0.0.1:{self._port}/apis/registry/v2"

    @contextmanager
    def running(self) -> Iterator[subprocess.Popen[bytes]]:
        address = "-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={self._port}"
        with _process(self._log, *_java(), *address, "-jar", apicurio_jar()) as process:
            _wait(self._answers, process, self._log)
            yield process

    def register(self, subject: str, schema: object) -> dict:
        """Add an Avro schema. The answer has its `contentId` and its `globalId`."""
        headers = {
            "Content-Type": "application/json",
            "X-Registry-ArtifactType": "AVRO",
            "X-Registry-ArtifactId": subject,
        }
        url = f"{self.own_url}/groups/default/artifacts"
        with urlopen(Request(url, json.dumps(schema).encode(), headers)) as response:
            return json.load(response)

    def _answers(self) -> bool:
        try:
            with urlopen(f"{self.url}/subjects", timeout=5):
                return True
        except OSError:
            return False


class Postgres:
    """A database with logical replication, which the user `postgres` reaches with no password."""

    def __init__(self) -> None:
        [self.port] = free_ports(1)

    @contextmanager
    def running(self) -> Iterator[None]:
        initdb = program("initdb", "Debezium reads from PostgreSQL")
        user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        with tempfile.TemporaryDirectory() as folder:
            if user:
                shutil.chown(folder, user)
            data = f"--pgdata={folder}/data"
            options = f"-h 127.0.0.1 -p {self.port} -k {folder} -c wal_level=logical"
            control = [program("pg_ctl", "it starts PostgreSQL"), data, f"--log={folder}/log"]

            def call(*command: str) -> None:
                subprocess.run(
                    command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL
                )

            call(initdb, data, "--username=postgres", "--auth=trust", "--no-sync")
            call(*control, "-o", options, "start")
            try:
                yield
            finally:
                call(*control, "--mode=immediate", "stop")

    def execute(self, sql: str) -> None:
        psql = program("psql", "it fills the database")
        login = "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"
        run("PostgreSQL refused", psql, *login, "-c", sql)


@contextmanager
def debezium(
    directory: Path, broker: str, database: Postgres, name: str, settings: Mapping[str, object]
) -> Iterator[None]:
    """Run Kafka Connect with one connector, whose topics begin with `name`."""
    jars = fetched_jars(f"debezium-{DEBEZIUM}", *_DEBEZIUM_JARS)
    converter = fetched_jars(f"converter-{APICURIO}", _AVRO_CONVERTER, flags=_one_repository())
    [port] = free_ports(1)
    worker = {
        "bootstrap.servers": broker,
        "listeners": f"http://127.0.0.1:{port}",
        "key.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "offset.storage.file.filename": directory / "offsets",
        "plugin.discovery": "only_scan",
    }
    connector = {
        "name": name,
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "database.hostname": "127.0.0.1",
        "database.port": database.port,
        "database.user": "postgres",
        "database.dbname": "postgres",
        "plugin.name": "pgoutput",
        "topic.prefix": name,
        "slot.name": name,
        "publication.name": name,
    }
    files = (
        _properties(directory / "connect.properties", worker),
        _properties(directory / "connector.properties", {**connector, **settings}),
    )
    main = "-cp", f"{jars}/*:{converter}/*", "org.apache.kafka.connect.cli.ConnectStandalone"
    with _process(directory / "connect.log", *_java(), *main, *files):
        yield


def _properties(path: Path, settings: Mapping[str, object]) -> Path:
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path


def _java() -> list[str]:
    return [program("java", "these services need Java 17 or later"), *JAVA_FLAGS]


@contextmanager
def _process(log: Path, *command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("ab") as file:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _wait(is_ready: Callable[[], bool], process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not is_ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise Unavailable(f"It did not start. The end of {log}:\n{log.read_text()[-2000:]}")
        time.sleep(0.2)


def apicurio_jar() -> Path:
    """Return the registry's runnable jar, which Maven builds on first use."""
    folder = CACHE / f"apicurio-{APICURIO}"
    if not folder.is_dir():
        print(f"Building Apicurio Registry into {folder}; this happens once", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            _build_apicurio(Path(work))
            Path(work, "target").rename(folder)
    return folder / "registry-1-runner.jar"


def _maven(work: Path, *arguments: str) -> None:
    maven = program("mvn", "Maven builds Apicurio Registry")
    run("Maven failed", maven, "-B", "-q", *arguments, cwd=str(work))


def _one_repository() -> tuple[str, str]:
    """The flags that keep Maven to its default repository."""
    settings = CACHE / "maven-settings.xml"
    if not settings.exists():
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            (work / "pom.xml").write_text(POM.format(dependencies=""))
            _maven(
                work, "help:evaluate", "-Dexpression=project.repositories[0].url", "-Doutput=url"
            )
            settings.write_text(_ONE_REPOSITORY.format(url=(work / "url").read_text().strip()))
    return "-s", str(settings)


def _build_apicurio(work: Path) -> None:
    flags = _one_repository()
    app = f"io.apicurio:apicurio-registry-app:{APICURIO}"
    (work / "pom.xml").write_text(POM.format(dependencies=""))
    _maven(work, *flags, f"{DEPENDENCY_PLUGIN}:copy", f"-Dartifact={app}", "-DoutputDirectory=.")
    with zipfile.ZipFile(work / f"apicurio-registry-app-{APICURIO}.jar") as jar:
        properties = jar.read("application.properties").decode()
    resources = work / "src" / "main" / "resources"
    resources.mkdir(parents=True)
    (resources / "application.properties").write_text(properties + _INDEX_THE_APP)
    (work / "pom.xml").write_text(_APICURIO_POM)
    _maven(work, *flags, "-Dmaven.test.skip", "package")
