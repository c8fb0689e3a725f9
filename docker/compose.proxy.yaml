# Adds nginx, at https://localhost:7443, in front of the two servers of compose.postgres.yaml. Put a certificate for
# that name beside this file as cert.pem and key.pem, and go on as that file says, but with
#   export COMPOSE_FILE=compose.postgres.yaml:compose.proxy.yaml
services:
  a: &server
    environment:
      INTERLOG_PUBLIC_URL: https://localhost:7443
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

secrets:
  cert.pem:
    file: cert.pem
  key.pem:
    file: key.pem
