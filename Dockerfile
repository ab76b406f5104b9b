FROM rust:1.95-bookworm AS build
WORKDIR /carbon
COPY . .
RUN cargo install --locked --path crates/cli --root /usr/local

FROM debian:bookworm-slim
# Yellowstone and PostgreSQL check certificates against the system's roots.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /data carbon
COPY --from=build /usr/local/bin/carbon /usr/local/bin/carbon
USER carbon
WORKDIR /data
ENTRYPOINT ["carbon"]
CMD ["index"]
