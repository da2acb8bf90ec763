"""An MQTT 3.1.1 client for MicroPython, with the interface of OpenMV's `mqtt` module.

Copy this file to the board's file system and `import mqtt` finds it before the built-in module.

Errors: `ValueError` for arguments that MQTT forbids (nothing is sent); `MQTTException(code)` when the broker
refuses; `OSError` when the connection is lost, silent or misused by the broker; `MemoryError` for a message
or a TLS handshake that does not fit. After the last two the socket is closed: call `connect` again.
"""

import errno
import gc
import select
import socket
import struct
from time import sleep_ms, ticks_diff, ticks_ms  # type: ignore[attr-defined]

from micropython import const

# MicroPython does not evaluate annotations, and a `typing` on the board may be a stub that cannot.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Text = str | bytes
    Callback = Callable[[bytes, bytes], object]

__version__ = "1.0.0"
# What mqtt-hil's adapter cannot tell from the interface.
FEATURES = "qos2 auto_ping"

_CONNECT = const(0x10)
_CONNACK = const(0x20)
_PUBLISH = const(0x30)
_PUBACK = const(0x40)
_PUBREC = const(0x50)
_PUBREL = const(0x62)
_PUBCOMP = const(0x70)
_SUBSCRIBE = const(0x82)
_SUBACK = const(0x90)
_UNSUBSCRIBE = const(0xA2)
_UNSUBACK = const(0xB0)
_PINGREQ = const(0xC0)
_PINGRESP = const(0xD0)
_DISCONNECT = const(0xE0)
_DUP = const(0x08)

# The remaining length of each packet that a broker may send, but for PUBLISH. A SUBSCRIBE has one filter.
_LENGTHS = {
    _CONNACK: 2,
    _PUBACK: 2,
    _PUBREC: 2,
    _PUBREL: 2,
    _PUBCOMP: 2,
    _SUBACK: 3,
    _UNSUBACK: 2,
    _PINGRESP: 0,
}
_LONGEST_PACKET = const(268435455)
# A payload up to this size is copied behind its header, so that the packet leaves in one segment.
_SMALL = const(1024)
# How long a read waits on a WINC1500. Its driver drops an answer that takes the chip twice as long.
_GLANCE_S = 0.02
# How mbedTLS's parts say that an allocation failed. A code is the sum of a high one and a low one.
_NO_MEMORY_HIGH = (0x2880, 0x3F80, 0x4D80, 0x5180, 0x6180, 0x7F00)
_NO_MEMORY_LOW = (0x10, 0x6A)


class MQTTException(Exception):
    """The broker refused. The argument is the CONNACK's or SUBACK's return code."""


def _bytes(value: Any) -> Any:
    return value.encode() if isinstance(value, str) else value


def _is_utf8(data: bytes) -> bool:
    """Whether MQTT allows this string. MicroPython's decoder lets surrogates and overlong forms through."""
    needed = point = least = 0
    for byte in data:
        if needed:
            if byte & 0xC0 != 0x80:
                return False
            point = point << 6 | byte & 0x3F
            needed -= 1
            if not needed and (not least <= point <= 0x10FFFF or 0xD800 <= point <= 0xDFFF):
                return False
        elif 0xC0 <= byte < 0xF8:
            needed = 1 if byte < 0xE0 else 2 if byte < 0xF0 else 3
            point = byte & 0x3F >> needed
            least = (0x80, 0x800, 0x10000)[needed - 1]
        elif not 0 < byte < 0x80:
            return False
    return not needed


def _is_topic(name: bytes) -> bool:
    return len(name) > 0 and b"+" not in name and b"#" not in name and _is_utf8(name)


def _binary(value: Any) -> bytes:
    data = bytes(_bytes(value))
    if len(data) > 0xFFFF:
        raise ValueError("a field is longer than 65535 bytes")
    return struct.pack("!H", len(data)) + data


def _string(value: Text) -> bytes:
    field = _binary(value)
    if not _is_utf8(field[2:]):
        raise ValueError("a string must be UTF-8 without U+0000")
    return field


def _topic(value: Text) -> bytes:
    field = _binary(value)
    if not _is_topic(field[2:]):
        raise ValueError("a topic must be UTF-8, not empty, and without +, # or U+0000")
    return field


def _filter(value: Text) -> bytes:
    field = _string(value)
    levels = field[2:].split(b"/")
    mixed = any(len(level) > 1 and (b"+" in level or b"#" in level) for level in levels)
    if len(field) == 2 or mixed or b"#" in levels[:-1]:
        raise ValueError("a filter must not be empty; + and # stand for whole levels, and # comes last")
    return field


def _qos(qos: int) -> int:
    if qos not in (0, 1, 2):
        raise ValueError("QoS must be 0, 1 or 2")
    return qos


def _since(then: int) -> Any:
    """In milliseconds, as a float would be allocated at every poll."""
    return ticks_diff(ticks_ms(), then)


def _can_poll(sock: Any) -> bool:
    poller = select.poll()
    poller.register(sock)
    try:
        poller.poll(0)
    except OSError:
        return False
    return True


def _tls_lacks_memory(code: int) -> bool:
    # MicroPython passes a low code on its own as if it were an errno.
    if code > 0:
        return code == errno.ENOMEM or code in _NO_MEMORY_LOW
    return -code & 0x7F80 in _NO_MEMORY_HIGH or -code & 0x7F in _NO_MEMORY_LOW


class _Request:
    """A packet that the broker has to answer."""

    def __init__(self, packet_id: int, answer: int, first: int, head: bytes, payload: Any = b"") -> None:
        self.packet_id = packet_id
        self.answer = answer
        self.first = first
        self.head = head
        self.payload = payload
        self.sent = 0
        self.result: Any = None

    def in_session(self) -> bool:
        return self.answer in (_PUBACK, _PUBREC, _PUBCOMP)


class MQTTClient:
    #: Seconds after which an unacknowledged message is sent again, with DUP.
    resend_after = 2.0

    def __init__(
        self,
        client_id: Text,
        server: str,
        port: int,
        ssl_params: dict[str, Any] | None = None,
        user: Text | None = None,
        password: Text | None = None,
        keepalive: int = 0,
        callback: Callback | None = None,
    ) -> None:
        self.client_id = client_id
        self.server = server
        self.port = port
        self.ssl_params = ssl_params
        self.user = user
        self.pswd = password
        self.keepalive = keepalive
        self.cb = callback
        self.lw_topic: Text | None = None
        self.lw_msg: Text = b""
        self.lw_qos = 0
        self.lw_retain = False
        self.sock: Any = None
        # The socket below TLS, and whether it may be used without blocking.
        self._tcp: Any = None
        self._polls = True
        self._byte = bytearray(1)
        self._clean = True
        self._last_id = 0
        self._requests: list[_Request] = []
        self._unreleased: set[int] = set()
        self._inbox: list[tuple[bytes, bytes]] = []
        self._delivering = False
        self._timeout: float | None = None
        self._sent = self._heard = 0
        self._pinged: int | None = None
        self._close()

    def set_callback(self, f: Callback) -> None:
        self.cb = f

    def set_last_will(self, topic: Text, msg: Text, retain: bool = False, qos: int = 0) -> None:
        _topic(topic)
        self.lw_qos = _qos(qos)
        self.lw_topic, self.lw_msg, self.lw_retain = topic, msg, retain

    def connect(self, clean_session: bool = True, timeout: float | None = 5.0) -> Any:
        """Returns 1 if the broker has a session; if not, subscribe again.

        `timeout` bounds every later wait too: for an acknowledgement, and for a packet that has stalled.
        """
        hello = _Request(0, _CONNACK, _CONNECT, self._connect_body(clean_session))
        self._close()
        if clean_session or self._clean:
            self._requests = []
        self._clean, self._timeout = clean_session, timeout
        try:
            self._open()
            flags, code = self._exchange(hello)
        except BaseException as error:
            self._close()
            if self.ssl_params is not None and isinstance(error, OSError):
                if isinstance(error.args[0], int) and _tls_lacks_memory(error.args[0]):
                    raise MemoryError("not enough heap for TLS")
            raise
        if code:
            self._close()
            raise MQTTException(code)
        if not flags:
            self._unreleased = set()
        for request in self._requests:
            self._send_request(request)
        return flags

    def disconnect(self) -> None:
        if self.sock:
            self._send(_DISCONNECT)
            self._close()

    def ping(self) -> None:
        """Sends PINGREQ without waiting. `check_msg` and `wait_msg` do this by themselves when it is due."""
        self._send(_PINGREQ)
        if self._pinged is None:
            self._pinged = self._sent

    def publish(self, topic: Text, msg: Any, retain: bool = False, qos: int = 0) -> None:
        """Above QoS 0, waits for the acknowledgement.

        If that fails, a client with a lasting session sends the message again at its next `connect`.
        """
        first = _PUBLISH | _qos(qos) << 1 | bool(retain)
        head, payload = _topic(topic), memoryview(_bytes(msg))
        if len(head) + 2 * bool(qos) + len(payload) > _LONGEST_PACKET:
            raise ValueError("the message is too long for MQTT")
        if not qos:
            self._send(first, head, payload)
            return
        packet_id = self._next_id()
        answer = _PUBACK if qos == 1 else _PUBREC
        request = _Request(packet_id, answer, first, head + struct.pack("!H", packet_id), payload)
        try:
            self._exchange(request)
        except OSError:
            if not self._clean:
                # The caller's buffer may be the frame buffer, which the next picture overwrites.
                request.payload = bytes(request.payload)
            raise

    def subscribe(self, topic: Text, qos: int = 0) -> Any:
        """Returns the QoS that the broker granted."""
        if self.cb is None:
            raise ValueError("set a callback before subscribing")
        granted = self._ask(_SUBSCRIBE, _SUBACK, _filter(topic) + bytes([_qos(qos)]))[2]
        if granted == 0x80:
            raise MQTTException(granted)
        return granted

    def unsubscribe(self, topic: Text) -> None:
        self._ask(_UNSUBSCRIBE, _UNSUBACK, _filter(topic))

    def wait_msg(self) -> None:
        """Waits for one packet. A message goes to the callback."""
        while not self._step():
            sleep_ms(1)

    def check_msg(self) -> None:
        """Like `wait_msg`, but waits at most 20 ms. Call it at least twice in each keep-alive."""
        self._step()

    def _connect_body(self, clean_session: bool) -> bytes:
        if not 0 <= self.keepalive <= 0xFFFF:
            raise ValueError("the keep-alive must be 0 to 65535 seconds")
        if not self.client_id and not clean_session:
            raise ValueError("an empty client id needs a clean session")
        if self.user is None and self.pswd is not None:
            raise ValueError("a password needs a user")
        flags = bool(clean_session) << 1
        fields = _string(self.client_id)
        if self.lw_topic is not None:
            flags |= 0x04 | self.lw_qos << 3 | bool(self.lw_retain) << 5
            fields += _topic(self.lw_topic) + _binary(self.lw_msg)
        if self.user is not None:
            flags |= 0x80
            fields += _string(self.user)
        if self.pswd is not None:
            flags |= 0x40
            fields += _binary(self.pswd)
        return b"\x00\x04MQTT\x04" + struct.pack("!BH", flags, self.keepalive) + fields

    def _open(self) -> None:
        address = socket.getaddrinfo(self.server, self.port, 0, socket.SOCK_STREAM)[0]
        self.sock = self._tcp = socket.socket(address[0], socket.SOCK_STREAM)
        self.sock.settimeout(self._timeout)
        self.sock.connect(address[-1])
        # The WINC1500 (OpenMV H7) cannot be polled, and loses data unless each read has a timeout.
        self._polls = _can_poll(self.sock)
        if self.ssl_params is not None:
            import ssl

            # There a timeout does not end the handshake, so leave that to the first write.
            params = self.ssl_params if self._polls else dict(self.ssl_params, do_handshake=False)
            # Frees what an earlier connection's TLS still holds.
            gc.collect()
            self.sock = ssl.wrap_socket(self.sock, **params)
        if self._polls:
            self.sock.setblocking(False)
        self._heard = ticks_ms()

    def _close(self) -> None:
        # The sockets go first, as the rest allocates. TLS that has failed no longer closes the one below it.
        if self.sock:
            self.sock.close()
            self._tcp.close()
        self.sock = self._tcp = None
        self._accepted = False
        self._pinged = None
        self._body: bytearray | None = None
        self._filled = 0
        self._header = bytearray()
        self._requests = [request for request in self._requests if request.in_session()]

    def _fail(self, code: int, why: str) -> OSError:
        self._close()
        return OSError(code, why)

    def _need_socket(self) -> None:
        if not self.sock:
            raise OSError(errno.ENOTCONN, "not connected")

    def _overdue(self, since: int) -> bool:
        return self._timeout is not None and bool(_since(since) >= self._timeout * 1000)

    def _next_id(self) -> int:
        while True:
            self._last_id = self._last_id % 0xFFFF + 1
            if all(request.packet_id != self._last_id for request in self._requests):
                return self._last_id

    def _ask(self, first: int, answer: int, body: bytes) -> Any:
        packet_id = self._next_id()
        return self._exchange(_Request(packet_id, answer, first, struct.pack("!H", packet_id) + body))

    def _exchange(self, request: _Request) -> Any:
        """Sends a request, and handles whatever else arrives until its answer does."""
        self._need_socket()
        self._requests.append(request)
        self._send_request(request)
        began, stage = request.sent, request.answer
        while request.result is None:
            handled = self._step()
            if request.answer != stage:
                began, stage = request.sent, request.answer
            if handled:
                continue
            # The answer may be queued behind a long message that is still arriving.
            if self._overdue(began) and not self._header:
                raise self._fail(errno.ETIMEDOUT, "the broker does not answer")
            if request.in_session() and _since(request.sent) >= self.resend_after * 1000:
                self._send_request(request)
            sleep_ms(1)
        return request.result

    def _send_request(self, request: _Request) -> None:
        first = request.first
        if first & 0xF0 == _PUBLISH:
            request.first |= _DUP
        self._send(first, request.head, request.payload)
        request.sent = self._sent

    def _send(self, first: int, head: bytes = b"", payload: Any = b"") -> None:
        self._need_socket()
        packet = bytearray([first])
        length = len(head) + len(payload)
        while length > 0x7F:
            packet.append(length & 0x7F | 0x80)
            length >>= 7
        packet.append(length)
        packet.extend(head)
        if len(payload) <= _SMALL:
            packet.extend(payload)
            payload = b""
        try:
            if not self._polls:
                self._tcp.settimeout(self._timeout)
            self._write(memoryview(packet))
            self._write(memoryview(payload))
            if not self._polls:
                self._tcp.settimeout(_GLANCE_S)
        except BaseException:
            # Nothing can follow half a packet.
            self._close()
            raise

    def _write(self, data: memoryview) -> None:
        self._sent = ticks_ms()
        while len(data):
            if self._polls:
                count = self.sock.write(data)
            else:
                # TLS takes a WINC1500's write that has timed out for a whole one. Only its duration tells,
                # and only for one record at a time. Before the CONNACK it may include the handshake.
                count = self.sock.write(data[:_SMALL])
                if self._accepted and self._overdue(self._sent):
                    count = 0
            if count:
                data = data[count:]
                self._sent = ticks_ms()
            elif self._overdue(self._sent):
                raise OSError(errno.ETIMEDOUT, "the broker does not read")
            else:
                sleep_ms(1)

    def _step(self) -> bool:
        """Handles one packet, if a whole one has arrived, and keeps the connection alive."""
        self._need_socket()
        try:
            body = self._receive()
            if body is not None:
                first, self._header, self._body = self._header[0], bytearray(), None
                self._handle(first, body)
            self._keep_alive(body is None)
        except (OSError, MemoryError):
            self._close()
            raise
        finally:
            self._deliver()
        return body is not None

    def _keep_alive(self, drained: bool) -> None:
        # Silence counts only once all that has arrived is read: the application may have been busy.
        if drained and self._header and self._overdue(self._heard):
            raise OSError(errno.ETIMEDOUT, "the broker stopped inside a packet")
        if not self.keepalive or not self._accepted:
            return
        period = self.keepalive * 1000
        if drained and self._pinged is not None and _since(self._pinged) >= period:
            if not self._header or _since(self._heard) >= period:
                raise OSError(errno.ETIMEDOUT, "no PINGRESP")
        # A client that only publishes at QoS 0 would otherwise never learn that the broker has gone.
        unheard = self._pinged is None and _since(self._heard) >= period
        if unheard or _since(self._sent) >= period // 2:
            self.ping()

    def _read_into(self, buffer: Any) -> Any:
        count = self.sock.readinto(buffer)
        if count == 0:
            raise OSError(errno.ECONNRESET, "the broker closed the connection")
        if count:
            self._heard = ticks_ms()
        return count

    def _receive(self) -> bytearray | None:
        """Reads what has arrived of the next packet, and returns its body once that is whole."""
        header, byte = self._header, self._byte
        while self._body is None:
            if not self._read_into(byte):
                return None
            header.append(byte[0])
            if len(header) > 1 and byte[0] < 0x80:
                length = sum((header[i] & 0x7F) << 7 * (i - 1) for i in range(1, len(header)))
                self._require(header[0] & 0xF0 == _PUBLISH or _LENGTHS.get(header[0]) == length, "header")
                self._body, self._filled = bytearray(length), 0
            else:
                self._require(len(header) < 5, "remaining length")
        while self._filled < len(self._body):
            count = self._read_into(memoryview(self._body)[self._filled :])
            if not count:
                return None
            self._filled += count
        return self._body

    def _require(self, condition: bool, what: str) -> None:
        if not condition:
            raise OSError(errno.ECONNABORTED, "the broker sent a bad " + what)

    def _handle(self, first: int, body: bytearray) -> None:
        self._require((first == _CONNACK) != self._accepted, "order of packets")
        if first & 0xF0 == _PUBLISH:
            self._handle_publish(first, body)
            return
        if first == _PINGRESP:
            self._pinged = None
            return
        packet_id = 0
        if first == _CONNACK:
            self._require(body[0] <= (0 if self._clean or body[1] else 1), "CONNACK")
            self._accepted = not body[1]
        else:
            packet_id = body[0] << 8 | body[1]
            self._require(packet_id != 0, "packet identifier")
            self._require(first != _SUBACK or body[2] in (0, 1, 2, 0x80), "SUBACK")
        if first == _PUBREL:
            self._unreleased.discard(packet_id)
            self._send(_PUBCOMP, bytes(body))
            return
        for request in self._requests:
            if request.packet_id != packet_id:
                continue
            if first == _PUBREC and request.answer in (_PUBREC, _PUBCOMP):
                request.answer, request.first = _PUBCOMP, _PUBREL
                request.head, request.payload = bytes(body), b""
                self._send_request(request)
            elif first == request.answer:
                request.result = body
                self._requests.remove(request)
            return

    def _handle_publish(self, first: int, body: bytearray) -> None:
        qos = first >> 1 & 3
        self._require(qos < 3 and (qos > 0 or not first & _DUP) and len(body) >= 2, "PUBLISH")
        topic_end = 2 + (body[0] << 8 | body[1])
        start = topic_end + (2 if qos else 0)
        view = memoryview(body)
        topic, id_bytes = bytes(view[2:topic_end]), bytes(view[topic_end:start])
        self._require(start <= len(body) and _is_topic(topic) and id_bytes != b"\0\0", "PUBLISH")
        packet_id = int.from_bytes(id_bytes, "big")
        if qos < 2 or packet_id not in self._unreleased:
            self._inbox.append((topic, bytes(view[start:])))
        if qos == 2:
            self._unreleased.add(packet_id)
        if qos:
            self._send(_PUBACK if qos == 1 else _PUBREC, id_bytes)

    def _deliver(self) -> None:
        # A callback may publish and wait. What arrives meanwhile keeps its turn.
        if self._delivering:
            return
        self._delivering = True
        try:
            while self._inbox:
                topic, payload = self._inbox.pop(0)
                if self.cb:
                    self.cb(topic, payload)
        finally:
            self._delivering = False
