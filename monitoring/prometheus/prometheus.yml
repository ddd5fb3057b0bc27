global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rules.yml

scrape_configs:
  # The rules take each job whose name starts with "tallybird" for one consumer group.
  - job_name: tallybird
    # Compose's DNS gives one address for each replica, so scaled workers are all found.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9877
        refresh_interval: 5s
