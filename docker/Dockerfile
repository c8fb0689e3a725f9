# From the repository's root: docker build --file docker/Dockerfile --tag interlog .
FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --profile dist --locked --package interlog \
    && install --strip -D target/dist/interlog /out/interlog \
    && mkdir /out/data

# glibc, CA certificates and a user that is not root; no shell.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /out/interlog /usr/local/bin/interlog
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# Off loopback, so it starts only once the ledger has a token.
ENV INTERLOG_DATA=/data INTERLOG_LISTEN=0.0.0.0:7420
VOLUME /data
EXPOSE 7420
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["interlog", "health"]
ENTRYPOINT ["interlog"]
CMD ["serve"]
