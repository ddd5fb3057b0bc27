apiVersion: 1

providers:
  - name: tallybird
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
