# From the repository's root: docker build -f sidecar/packaging/Dockerfile -t weir .
FROM golang:1.26-bookworm AS build
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends default-jdk-headless maven && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make install DESTDIR=/out PREFIX=/usr/local

# The Kafka client needs the C library that it was built with.
FROM debian:bookworm-slim
RUN useradd --uid 7070 --user-group --home-dir /var/lib/weir --shell /usr/sbin/nologin weir && \
    install -d -o weir -g weir -m 700 /var/lib/weir && install -d -o weir -g weir -m 755 /run/weir
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/usr/local /usr/local
USER 7070:7070
EXPOSE 7070 7071
ENTRYPOINT ["weir"]
CMD ["run", "-c", "/etc/weir/weir.yaml"]
