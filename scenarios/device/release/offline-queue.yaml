title: What happens while the broker is away arrives afterwards, once and in order
subject: device
mode: release
tags: [release]
snapshot: false
steps:
  - device: online
  - device: outage
    checks: advice delivers-its-offline-queue
