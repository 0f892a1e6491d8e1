"""UET packets and capture files for the tests, made without any of the program's code.

uet_packets.py STORY [FORM] writes a capture of 192.0.2.1 and 192.0.2.2 to stdout.
"""
import socket
import struct
import sys

RETRANSMIT, ACK_WANTED = 0x10, 0x08
REQUEST, ACK = 2, 7
ACK_TOS = 46 << 2


def crc_step(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [crc_step(byte) for byte in range(256)]


def sealed(source, destination, body):
    """The IP payload: entropy, the body, and the CRC-32C."""
    payload = b"\x42\x42\0\0" + body
    crc = 0xFFFFFFFF
    for byte in socket.inet_aton(source) + socket.inet_aton(destination) + payload:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 0xFF]
    return payload + struct.pack(">I", crc ^ 0xFFFFFFFF)


def request(psn, cleared, size, resend=False):
    flags = ACK_WANTED | (RETRANSMIT if resend else 0)
    pds = struct.pack(">HhIHH", REQUEST << 11 | 3 << 7 | flags, cleared - psn, psn, 1, 1)
    return pds + struct.pack(">BBHI", 5, 0x0B, 0, 42) + bytes(36 + size)


def ack(psn, cumulative, code=1):
    pds = struct.pack(">HhIHH", ACK << 11 | 4 << 7, psn - cumulative, cumulative, 1, 1)
    return pds + struct.pack(">BBHII", 0, code, 0, 42, 0)


def ip(source, destination, protocol, payload, tos=0):
    addresses = socket.inet_aton(source) + socket.inet_aton(destination)
    return struct.pack(">BBHIBBH", 0x45, tos, 20 + len(payload), 0x4000, 64, protocol, 0) + addresses + payload


def story(name):
    a, b = "192.0.2.1", "192.0.2.2"
    if name == "none":
        yield ip(a, b, 6, bytes(20))
        return
    for psn in range(1, 11):
        resends = {"lossy": psn % 2, "silent": 5}.get(name, 0)
        for sending in range(1 + resends):
            yield ip(a, b, 253, sealed(a, b, request(psn, psn - 1, 64, sending > 0)))
        if name == "silent":
            return
        yield ip(b, a, 253, sealed(b, a, ack(psn, psn, 0x1B if name == "wrong-job" else 1)), ACK_TOS)


def ethernet(packet):
    return bytes(12) + b"\x08\0" + packet


def mirrored(header, protocol=47):
    return lambda packet: ethernet(ip("198.51.100.1", "198.51.100.2", protocol, header + ethernet(packet)))


# A link type, and what it puts around an IP packet.
FORMS = {
    "ethernet": (1, ethernet),
    "pcapng": (1, ethernet),
    "big-endian": (1, ethernet),
    "with-fcs": (1, lambda packet: ethernet(packet) + b"\xff" * 4),
    "vlan": (1, lambda packet: bytes(12) + b"\x81\0\0\x64\x08\0" + packet),
    "any": (113, lambda packet: bytes(14) + b"\x08\0" + packet),
    "any-2": (276, lambda packet: b"\x08\0" + bytes(18) + packet),
    "raw": (101, lambda packet: packet),
    "loopback": (0, lambda packet: b"\x02\0\0\0" + packet),
    "gre": (1, mirrored(b"\x20\0\x65\x58" + bytes(4))),
    "erspan-1": (1, mirrored(b"\0\0\x88\xbe")),
    "erspan-2": (1, mirrored(b"\x10\0\x88\xbe" + bytes(12))),
    "erspan-3": (1, mirrored(b"\x10\0\x22\xeb" + bytes(15) + b"\x01" + bytes(8))),
    "vxlan": (1, mirrored(struct.pack(">HH", 50000, 4789) + bytes(12), 17)),
    "wifi": (105, lambda packet: packet),
}


def block(kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


def capture(name, form="ethernet"):
    link, wrap = FORMS[form]
    order = ">" if form == "big-endian" else "<"
    frames = [(index * 5000, wrap(packet)) for index, packet in enumerate(story(name))]
    if form == "pcapng":
        head = block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)) + block(1, struct.pack("<HHI", link, 0, 0))
        return head + b"".join(block(6, struct.pack("<5I", 0, 0, us, len(f), len(f)) + f) for us, f in frames)
    head = struct.pack(order + "IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link)
    return head + b"".join(struct.pack(order + "4I", 0, us, len(f), len(f)) + f for us, f in frames)


if __name__ == "__main__":
    sys.stdout.buffer.write(capture(*sys.argv[1:]))
