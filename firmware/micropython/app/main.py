"""A camera application on asyncio, with the topics and console of the Rust camera. It has no agent.

It needs mqtt.py and config.py beside it, and a network that boot.py has brought up.
"""

import gc
import json
import os
import sys
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]

import config
import mqtt

try:
    import asyncio
except ImportError:
    asyncio = __import__("uasyncio")  # Its name before MicroPython 1.21.

# MicroPython does not evaluate annotations, and a `typing` on the board may be a stub that cannot.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = "1.0.0"
COMMANDS = ("motion", "snap", "status", "ping")
FRAME_S = 0.5
MOTION_S = 30
FIRST_WAIT_S = 0.25
LONGEST_WAIT_S = 30
# The client's calls block, so this is also the longest that a silent broker can hold up the other tasks.
TIMEOUT_S = 4
MOST_JOBS = 32


def random(below: int) -> int:
    return int.from_bytes(os.urandom(4), "big") % below


def ssl_params() -> dict[str, Any] | None:
    if config.CA is None:
        return None
    import ssl

    params: dict[str, Any] = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": config.SERVER_NAME}
    for keyword, path in (("cadata", config.CA), ("cert", config.CERT), ("key", config.KEY)):
        if path:
            with open(path, "rb") as file:
                params[keyword] = file.read()
    return params


def start_sensor() -> Any:
    """OpenMV has `csi` from firmware 4.8, and `sensor` before that."""
    try:
        module = __import__("csi")
        sensor = module.CSI()
        set_format, set_size = sensor.pixformat, sensor.framesize
    except ImportError:
        sensor = module = __import__("sensor")
        set_format, set_size = sensor.set_pixformat, sensor.set_framesize
    sensor.reset()
    set_format(module.GRAYSCALE)
    set_size(module.QVGA)
    return sensor


class Camera:
    def __init__(self) -> None:
        self.client = mqtt.MQTTClient(
            config.CLIENT_ID, config.HOST, config.PORT, ssl_params(), keepalive=config.KEEPALIVE
        )
        self.client.set_callback(self.on_message)
        self.client.set_last_will(config.PREFIX + "/status", '{"state":"offline"}', retain=True, qos=1)
        self.boot = "%08x" % random(1 << 32)
        self.began = ticks_ms()
        self.online = self.subscribed = False
        self.connects = self.motions = 0
        self.sensor: Any = None
        self.jobs: list[tuple[str, Any]] = []

    def uptime(self) -> Any:
        return ticks_diff(ticks_ms(), self.began)

    def queue(self, leaf: str, fields: Any = None) -> None:
        """The oldest job gives way when the broker has been away for long."""
        self.jobs = self.jobs[1 - MOST_JOBS :] + [(leaf, fields)]

    def obey(self, text: bytes) -> str:
        """Returns the command's name."""
        command = ([name for name in COMMANDS if name.encode() == text.strip()] + ["unknown"])[0]
        if command == "motion":
            self.motions += 1
            self.queue(
                "motion", {"event": self.motions, "uptime_ms": self.uptime(), "score": 10 + random(90)}
            )
            print("motion", self.motions, "seen")
        elif command == "snap":
            self.queue("picture")
        elif command == "status":
            self.queue("status")
        return command

    def on_message(self, topic: bytes, payload: bytes) -> None:
        if topic == (config.PREFIX + "/command").encode():
            command = self.obey(payload)
            self.queue("answer", {"command": command, "ok": command in COMMANDS})

    def status(self) -> dict[str, Any]:
        gc.collect()
        return {
            "state": "online",
            "firmware": VERSION,
            "boot": self.boot,
            "uptime_ms": self.uptime(),
            "connects": self.connects,
            "heap": gc.mem_free(),  # type: ignore[attr-defined]
        }

    def publish(self, leaf: str, fields: Any = None) -> None:
        if leaf == "picture":
            self.sensor = self.sensor or start_sensor()
            payload = self.sensor.snapshot().to_jpeg().bytearray()
        else:
            payload = json.dumps(self.status() if leaf == "status" else fields)
        self.client.publish(config.PREFIX + "/" + leaf, payload, retain=leaf == "status", qos=1)

    def connect(self) -> None:
        if not self.client.connect(clean_session=False, timeout=TIMEOUT_S):
            self.subscribed = False
        self.connects += 1
        self.online = True
        print("online")
        # The subscription comes first, so that whoever sees the status can send a command.
        if not self.subscribed:
            try:
                self.client.subscribe(config.PREFIX + "/command", qos=2)
                self.subscribed = True
            except mqtt.MQTTException:
                print("the subscription was refused")
        self.publish("status")

    async def stay_connected(self) -> None:
        wait = FIRST_WAIT_S
        while True:
            try:
                self.connect()
                wait = FIRST_WAIT_S
                while True:
                    self.client.check_msg()
                    if self.jobs:
                        # Should this fail, the client keeps the message for the next connection.
                        self.publish(*self.jobs.pop(0))
                    await asyncio.sleep(0.01)
            # A certificate that does not verify is a ValueError.
            except (OSError, MemoryError, ValueError, mqtt.MQTTException) as error:
                self.online = False
                # Up to a quarter either way, so that a fleet does not return at once.
                pause = wait * (750 + random(500)) / 1000
                print("offline: %r; retry in %d ms" % (error, pause * 1000))
                wait = min(wait * 2, LONGEST_WAIT_S)
                await asyncio.sleep(pause)

    async def watch(self) -> None:
        frame = 0
        while True:
            await asyncio.sleep(FRAME_S)
            frame += 1
            print("frame", frame, "online" if self.online else "offline")
            if frame % int(MOTION_S / FRAME_S) == 0:
                self.obey(b"motion")

    async def listen(self) -> None:
        console: Any = asyncio.StreamReader(sys.stdin.buffer)  # type: ignore[arg-type]
        line = b""
        while byte := await console.read(1):
            if byte not in b"\r\n":
                line = line[-64:] + byte
                continue
            if line and self.obey(line) not in COMMANDS:
                print("commands:", ", ".join(COMMANDS))
            line = b""


async def main() -> None:
    camera = Camera()
    print("camera", VERSION, "started")
    await asyncio.gather(camera.stay_connected(), camera.watch(), camera.listen())


asyncio.run(main())
