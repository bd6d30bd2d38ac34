apiVersion: 1
providers:
  - name: nestling
    type: file
    options: {path: /etc/grafana/dashboards}
