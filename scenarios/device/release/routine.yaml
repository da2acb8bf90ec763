# This is the watched boot, from which the other cases take the firmware's habits.
title: The firmware goes about its routine, and sends DISCONNECT before any sleep that would set off its will
subject: device
mode: release
tags: [release, smoke]
snapshot: false
steps:
  - device: routine
    as: routine
  - assert: { routine.disconnects: true }
    when: $(routine.sleeps and routine.will)
    checks: advice disconnects-before-sleep
