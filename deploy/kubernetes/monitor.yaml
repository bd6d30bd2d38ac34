apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: nestling
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nestling}
  endpoints:
    - port: https
      scheme: https
      authorization:
        credentials: {name: nestling-tokens, key: prometheus}
      tlsConfig:
        serverName: nestling
        ca:
          secret: {name: nestling-tls, key: ca.crt}
