# One Kafka node, a worker, the live page and a replica, for this machine only. See docs/kafka.md.
name: spinestream

x-spinestream: &spinestream
  build: .
  init: true
  restart: unless-stopped
  environment:
    SPINESTREAM_BROKER: kafka:19092
  depends_on:
    kafka:
      condition: service_healthy

services:
  kafka:
    image: apache/kafka:4.2.2
    restart: unless-stopped
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka-data:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Containers use INTERNAL; programs on this machine use HOST.
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 60s

  worker:
    <<: *spinestream
    command: [worker, --port, "6066"]
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/healthz')"]
      interval: 10s
      timeout: 10s
      start_period: 180s

  watch:
    <<: *spinestream
    environment:
      SPINESTREAM_TOKEN: ${SPINESTREAM_TOKEN:-}
    # Listening on every address needs a token. If none is given, one is made and logged.
    entrypoint: [sh, -c]
    command:
      - |
        if [ -z "$$SPINESTREAM_TOKEN" ]; then
          export SPINESTREAM_TOKEN=$$(python -c "import secrets; print(secrets.token_hex(16))")
          echo "The token is $$SPINESTREAM_TOKEN"
        fi
        exec spinestream watch --broker kafka:19092 --web 8080 --web-host 0.0.0.0
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/')"]
      interval: 10s
      timeout: 10s
      start_period: 30s

  serve:
    <<: *spinestream
    environment:
      SPINESTREAM_TOKEN: ${SPINESTREAM_TOKEN:-}
    # Listening on every address needs a token. If none is given, one is made and logged.
    entrypoint: [sh, -c]
    command:
      - |
        if [ -z "$$SPINESTREAM_TOKEN" ]; then
          export SPINESTREAM_TOKEN=$$(python -c "import secrets; print(secrets.token_hex(16))")
          echo "The token is $$SPINESTREAM_TOKEN"
        fi
        exec spinestream serve --broker kafka:19092 --host 0.0.0.0 --port 8081
    ports:
      - 127.0.0.1:8081:8081
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8081/healthz')"]
      interval: 10s
      timeout: 10s
      start_period: 180s

volumes:
  kafka-data:
