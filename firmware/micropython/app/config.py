"""Where the camera application connects to. Edit this file, and copy it to the board with main.py."""

HOST = "broker.example"
PORT = 1883
CLIENT_ID = "yard-cam"
PREFIX = "yard-cam"
KEEPALIVE = 30
# For TLS: the file with the certificate of the broker's CA, and a client certificate and key if it asks.
CA: str | None = None
CERT: str | None = None
KEY: str | None = None
# The name in the broker's certificate.
SERVER_NAME = HOST
