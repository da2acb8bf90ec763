# Where the call does not work, the agent reads in another way, so that this is the only case to fail for it.
title: The call with which an application polls for messages works on this board
subject: device
mqtt: 3.1.1
needs: poll
steps:
  - device: online
  - broker: { publish: { topic: $device.topic, payload: hello } }
  - device: { expect: { message: { payload: hello } } }
  - device: status
  - device: { expect: ok }
    as: status
  - assert: { status.poll_error: null }
    checks: promise polling-works
