# The suggestions of the recipe node-exporter, as a user of Prometheus would write them.
# The label `part` names the mount, device, unit or sensor that an alert is about.
groups:
  - name: node
    rules:
      - record: instance:load_per_core
        expr: >
          node_load5 / on (instance) count by (instance) (node_cpu_seconds_total{mode="idle"})
      - record: mount:used_ratio
        expr: >
          (node_filesystem_size_bytes - node_filesystem_free_bytes)
          / (node_filesystem_size_bytes - node_filesystem_free_bytes + node_filesystem_avail_bytes)
          and node_filesystem_readonly{fstype!~"tmpfs|squashfs|overlay", device!~"/dev/loop.*"} == 0

      - alert: Memory is nearly full
        expr: node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes < 0.1
        for: 5m
      - alert: Swap is nearly full
        expr: node_memory_SwapFree_bytes / node_memory_SwapTotal_bytes < 0.2
        for: 5m
      - alert: The load is high
        expr: instance:load_per_core > 2
        for: 15m
      # These are shares of the time that was counted, as a rate alone falls when scrapes are lost.
      - alert: The CPUs are busy
        expr: >
          sum by (instance) (rate(node_cpu_seconds_total{mode!~"idle|iowait"}[5m]))
          / sum by (instance) (rate(node_cpu_seconds_total[5m])) > 0.9
        for: 15m
      - alert: The CPUs wait for I/O
        expr: >
          sum by (instance) (rate(node_cpu_seconds_total{mode="iowait"}[5m]))
          / sum by (instance) (rate(node_cpu_seconds_total[5m])) > 0.2
        for: 10m
      - alert: Major page faults are frequent
        expr: rate(node_vmstat_pgmajfault[5m]) > 500
        for: 10m
      - alert: A filesystem is nearly full
        expr: mount:used_ratio > 0.9
        for: 5m
        labels:
          part: "{{ $labels.mountpoint }}"
      - alert: A filesystem is short of inodes
        expr: node_filesystem_files_free / node_filesystem_files < 0.1 and mount:used_ratio
        for: 5m
        labels:
          part: "{{ $labels.mountpoint }}"
      - alert: A filesystem will be full in four hours
        expr: >
          predict_linear(node_filesystem_avail_bytes[1h], 4 * 3600) < 0 and mount:used_ratio > 0.6
        for: 10m
        labels:
          part: "{{ $labels.mountpoint }}"
      - alert: A disk is slow
        expr: >
          (
            rate(node_disk_read_time_seconds_total{device!~"(loop|z?ram|sr|fd)[0-9]+"}[5m])
            + rate(node_disk_write_time_seconds_total[5m])
          ) / (
            rate(node_disk_reads_completed_total[5m]) + rate(node_disk_writes_completed_total[5m])
          ) > 0.1
        for: 10m
        labels:
          part: "{{ $labels.device }}"
      - alert: A network interface has errors
        expr: >
          (rate(node_network_receive_errs_total[5m]) + rate(node_network_transmit_errs_total[5m]))
          / (
            rate(node_network_receive_packets_total[5m])
            + rate(node_network_transmit_packets_total[5m])
          ) > 0.01
        for: 10m
        labels:
          part: "{{ $labels.device }}"
      - alert: A process was killed for lack of memory
        expr: increase(node_vmstat_oom_kill[10m]) > 0
      - alert: A systemd unit has failed
        expr: node_systemd_unit_state{state="failed"} == 1
        for: 2m
        labels:
          part: "{{ $labels.name }}"
      - alert: A RAID array is degraded
        expr: node_md_disks_required - ignoring (state) node_md_disks{state="active"} > 0
        labels:
          part: "{{ $labels.device }}"
      - alert: A sensor is too hot
        expr: >
          node_hwmon_temp_celsius > (node_hwmon_temp_crit_celsius > 40 < 150) - 5
          or (node_hwmon_temp_celsius > 85 unless node_hwmon_temp_crit_celsius > 40 < 150)
        for: 5m
        labels:
          part: "{{ $labels.sensor }}"
      - alert: The clock is off
        expr: >
          abs(node_timex_offset_seconds) > 0.05
          or (node_timex_sync_status == 0 and node_timex_maxerror_seconds >= 16)
        for: 10m
      - alert: A host has rebooted
        expr: node_time_seconds - node_boot_time_seconds < 600
      - alert: The load is far from usual
        expr: >
          abs(instance:load_per_core - avg_over_time(instance:load_per_core[1d])) > 0.25
          > 3 * stddev_over_time(instance:load_per_core[1d])
          and count_over_time(instance:load_per_core[12h] offset 12h)
        for: 15m
      - alert: A host is down
        expr: up == 0
        for: 3m
      - alert: A tenth of a rack is down
        expr: count by (rack) (up == 0) / count by (rack) (up) >= 0.1
        for: 3m
        labels:
          part: "{{ $labels.rack }}"
