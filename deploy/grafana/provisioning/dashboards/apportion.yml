apiVersion: 1
providers:
  - {name: apportion, type: file, options: {path: /etc/grafana/dashboards}}
