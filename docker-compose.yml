# Kafka, a worker, a made-up stream, Prometheus and Grafana on one machine. See docs/docker.md.
name: tallybird

x-tallybird: &tallybird
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    TALLYBIRD_BROKERS: kafka:19092
  depends_on:
    kafka:
      condition: service_healthy

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    # Kafka 4.3 and 4.4 skip the transaction markers of a partition with no leader (KAFKA-20734), so
    # the one broker must never be fenced while it runs. Before each start, the controller runs
    # alone until it has fenced the last one. An older Kafka could not open the volume.
    command:
      - bash
      - -c
      - |
        if [ -e "$$KAFKA_LOG_DIRS/meta.properties" ]; then
          scratch=$$(mktemp -d)
          printf '%s\n' > "$$scratch/controller.properties" \
            process.roles=controller "node.id=$$KAFKA_NODE_ID" "log.dirs=$$KAFKA_LOG_DIRS" \
            "controller.quorum.voters=$$KAFKA_CONTROLLER_QUORUM_VOTERS" \
            controller.listener.names=CONTROLLER listeners=CONTROLLER://localhost:9093 \
            broker.session.timeout.ms=200 broker.heartbeat.interval.ms=50
          java -Xmx512m -Dlog4j2.level=INFO -cp '/opt/kafka/libs/*' kafka.Kafka \
            "$$scratch/controller.properties" > "$$scratch/log" 2>&1 &
          for _ in $$(seq 60); do grep -q 'Fencing broker' "$$scratch/log" && break; sleep 1; done
          kill $$!
          wait
          rm -r "$$scratch"
        fi
        exec /etc/kafka/docker/run
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A controlled shutdown would fence the running broker, and so would a laptop's sleep.
      KAFKA_CONTROLLED_SHUTDOWN_ENABLE: "false"
      KAFKA_BROKER_SESSION_TIMEOUT_MS: "2000000000"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      start_period: 120s

  worker:
    <<: *tallybird
    command: [run]
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:9877:9877"]
    volumes: ["models:/models"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen('http://127.0.0.1:9877/readyz')
      interval: 5s
      timeout: 5s
      start_period: 120s

  # The topics shift after three minutes, and the stream ends after nearly three hours.
  feeder:
    <<: *tallybird
    entrypoint: [sh, -c]
    command:
      - >-
        tallybird synthetic --count 2000000 --shift-after 36000 --hold-out
        | tallybird send - --rate 200
    restart: on-failure
    healthcheck:
      disable: true # It serves nothing; the image's check is the worker's.

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 5s
      timeout: 5s
      start_period: 30s

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./monitoring/grafana:/etc/grafana/provisioning:ro
      - grafana:/var/lib/grafana
    environment:
      # Anyone on this machine may look. There is no account, so no default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/tallybird.json
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      timeout: 5s
      start_period: 60s
    depends_on:
      prometheus:
        condition: service_healthy

volumes:
  kafka:
  models:
  prometheus:
  grafana:
