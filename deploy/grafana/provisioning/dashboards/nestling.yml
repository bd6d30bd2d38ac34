apiVersion: 1
providers:
  - name: nestling
    type: file
    options: {path: /opt/nestling/grafana/dashboards}
