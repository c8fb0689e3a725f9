# Two servers on one PostgreSQL, behind nginx at https://localhost:7443. Put a certificate for that name beside this
# file as cert.pem and key.pem, choose a password, make the first token, then start:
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
    INTERLOG_PUBLIC_URL: https://localhost:7443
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
  # Either answers any request.
  a: *server
  b: *server

  proxy:
    image: nginx:stable-trixie
    ports:
      # Change INTERLOG_PUBLIC_URL too when you publish this beyond the host.
      - 127.0.0.1:7443:443
    volumes:
      - ./nginx.compose.conf:/etc/nginx/conf.d/default.conf:ro
    secrets:
      - cert.pem
      - key.pem
    # nginx looks the servers' addresses up when it starts.
    depends_on:
      a: &healthy
        condition: service_healthy
        restart: true
      b: *healthy
    restart: unless-stopped

  postgres:
    image: postgres:15-trixie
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

secrets:
  cert.pem:
    file: cert.pem
  key.pem:
    file: key.pem
