# Make the first token, then start:
#   docker compose run --rm interlog token create --name ops --role admin
#   docker compose up --detach
name: interlog

services:
  interlog:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    ports:
      # Serve TLS, or put a proxy that does in front, before you publish this beyond the host.
      - 127.0.0.1:7420:7420
    volumes:
      - data:/data
    read_only: true
    # `interlog verify` replays the log there.
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  data:
