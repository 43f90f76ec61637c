# A server, Prometheus and Grafana for one machine. Untested with a container
# engine; docs/reference/install.md says what was checked.
#
#   GRAFANA_PASSWORD=... docker compose -f deploy/container/compose.yaml up --build
name: fleetprof

# The three share one network stack, so each finds the others on loopback.
x-beside-the-server: &beside-the-server
  network_mode: service:fleetprof
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  fleetprof:
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    # Without TLS and tokens, so the ports are published on loopback only, and
    # a site that points its own name there gets no answer.
    command: [serve, --insecure, --allow-host, localhost]
    ports:
      - 127.0.0.1:7470:7470
      - 127.0.0.1:7471:7471
      - 127.0.0.1:9090:9090
      - 127.0.0.1:3000:3000
    volumes:
      - runs:/var/lib/fleetprof
    read_only: true
    tmpfs: [/tmp]
    restart: unless-stopped
    stop_grace_period: 1m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  prometheus:
    <<: *beside-the-server
    image: prom/prometheus:v2.53.0
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - metrics:/prometheus

  grafana:
    <<: *beside-the-server
    image: grafana/grafana:11.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the admin user of Grafana}
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/var/lib/grafana/dashboards/fleetprof:ro
      - grafana:/var/lib/grafana

volumes:
  runs:
  metrics:
  grafana:
