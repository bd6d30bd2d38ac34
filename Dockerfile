# docker build -t nestling .
#
# Each COPY into a final image sets a mode, since a checkout's own depend on the umask.

FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /nestling ./cmd/nestling

# With "--target binary --output DIR", this puts the program on a host that has no Go.
FROM scratch AS binary
COPY --from=build --chmod=755 /nestling /

# The example likelihood. Like any worker's image, it is given nestling when it starts.
FROM python:3.13-slim AS worker
RUN install -d -o 65534 -g 65534 /likelihood
WORKDIR /likelihood
COPY --chmod=755 deploy/worker/run examples/python-line/likelihood.py ./
USER 65534:65534

# The user is that of Prometheus's image, so the two can share a private token file.
FROM alpine:3.22 AS server
COPY --from=build --chmod=755 /nestling /usr/local/bin/
COPY --chmod=755 deploy/compose/prepare /usr/local/bin/
COPY --chmod=755 deploy/prometheus /usr/share/nestling/prometheus
COPY --chmod=755 deploy/grafana /usr/share/nestling/grafana
RUN install -d -o 65534 -g 65534 -m 700 /data /secrets/workers /secrets/prometheus /secrets/grafana && \
    install -d -o 65534 -g 65534 -m 755 /opt/nestling && chmod 755 /secrets
ENV NESTLING_SERVICE_DATA=/data XDG_CONFIG_HOME=/data/config
USER 65534:65534
EXPOSE 7433 7434
ENTRYPOINT ["nestling"]
