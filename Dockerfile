# Untested: no image has been built from this file yet.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && strip target/release/xsieve

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 848 xsieve && install -d -o xsieve -m 700 /var/lib/xsieve
COPY --from=build /src/target/release/xsieve /usr/bin/xsieve
USER xsieve
WORKDIR /var/lib/xsieve
VOLUME /var/lib/xsieve
EXPOSE 8480
ENTRYPOINT ["xsieve"]
CMD ["serve", "--listen", "0.0.0.0:8480"]
