# docker build -t nestling .
# docker build -t nestling-worker --target worker .

FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /nestling ./cmd/nestling

# The base of a likelihood's image: see deploy/worker/Dockerfile. By itself it serves an example.
FROM python:3.13-slim AS worker
COPY --from=build /nestling /usr/local/bin/
WORKDIR /likelihood
COPY deploy/worker/run examples/python-line/likelihood.py ./
ENV HOME=/tmp
USER 65534:65534
EXPOSE 7000
ENTRYPOINT ["nestling"]

# The user is that of Prometheus's image, so the two can share a private token file.
FROM alpine:3.22 AS server
COPY --from=build /nestling /usr/local/bin/
COPY deploy/compose/make-secrets /usr/local/bin/
RUN install -d -o 65534 -g 65534 -m 700 /data /secrets/workers /secrets/prometheus /secrets/grafana && chmod 755 /secrets
ENV NESTLING_SERVICE_DATA=/data XDG_CONFIG_HOME=/data/config
USER 65534:65534
EXPOSE 7433 7434
ENTRYPOINT ["nestling"]
