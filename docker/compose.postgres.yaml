# Two servers on one PostgreSQL. Choose a password, make the first token, then start:
#   export COMPOSE_FILE=compose.postgres.yaml POSTGRES_PASSWORD=...
#   docker compose run --rm a token create --name ops --role admin
#   docker compose up --detach
name: interlog-postgres

x-server: &server
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    INTERLOG_STORE: postgres://interlog@postgres/interlog
    # Apart from the URL, where it would have to be escaped.
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  depends_on:
    postgres:
      condition: service_healthy
  read_only: true
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  restart: unless-stopped
  stop_grace_period: 30s

services:
  # Either answers any request. compose.proxy.yaml puts TLS in front, which they need before you publish them.
  a:
    <<: *server
    ports:
      - 127.0.0.1:7420:7420
  b:
    <<: *server
    ports:
      - 127.0.0.1:7421:7420

  postgres:
    image: postgres:15-bookworm
    environment:
      POSTGRES_USER: interlog
      POSTGRES_DB: interlog
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    healthcheck:
      # Over TCP, since the server that the image runs while it sets up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, interlog]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

volumes:
  database:
