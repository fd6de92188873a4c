"""Clients and servers for the gate's tests: peers.py FUNCTION ARGUMENT..."""
import http.server
import resource
import select
import socket
import ssl
import struct
import sys
import threading

SPARE = "203.0.113.10"
with open("/etc/resolv.conf") as settings:
    STUB = (settings.read().split("nameserver")[1].split()[0], 53)


def say(*words):
    print(*words, flush=True)


def pause(word):
    """Lets the test look at the supervisor."""
    say(word)
    sys.stdin.readline()


def outcome(connection):
    """All that arrives, and how it ended."""
    data = b""
    try:
        while piece := connection.recv(65536):
            data += piece
    except ConnectionResetError:
        return data + b"<reset>"
    return data + b"<end>"


def dial(name, port):
    return socket.create_connection((name, int(port)))


def talk(name, port, text=""):
    """Says `text`, half-closes, and prints the outcome."""
    try:
        connection = dial(name, port)
        connection.sendall(text.encode())
        connection.shutdown(socket.SHUT_WR)
    except OSError:
        return say("<reset>")
    say(outcome(connection).decode("latin-1"))


def fetch(name, server_name=None, port=443, record_size=16384):
    """An HTTPS request whose ClientHello is cut into records, and those into segments."""
    context = ssl.create_default_context()
    context.check_hostname = False
    context.set_alpn_protocols([f"{i:0200}" for i in range(20)] + ["http/1.1"])
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    server_name = None if server_name == "none" else server_name or name
    tls = context.wrap_bio(incoming, outgoing, server_hostname=server_name)
    connection = dial(name, port)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def finish(step):
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                connection.sendall(outgoing.read())
                data = connection.recv(65536)
                incoming.write(data) if data else incoming.write_eof()

    try:
        tls.do_handshake()
    except ssl.SSLWantReadError:
        hello = outgoing.read()[5:]
    try:
        for at in range(0, len(hello), int(record_size)):
            piece = hello[at:at + int(record_size)]
            connection.sendall(b"\x16\x03\x01")
            connection.sendall(struct.pack(">H", len(piece)) + piece)
        finish(tls.do_handshake)
        tls.write(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        say(finish(tls.read).split(b"\r\n")[0].decode())
    except OSError as error:
        say("refused", getattr(error, "reason", ""))


def question(name, kind=1):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack(">BHH", 0, kind, 1)


def ask(name, kind):
    """Prints the code and the number of records, over UDP and twice over one TCP connection."""
    message = question(name, int(kind))
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.sendto(b"junk", STUB)
    datagrams.sendto(message, STUB)
    replies = [datagrams.recv(512)]
    stream = dial(*STUB)
    stream.sendall((struct.pack(">H", len(message)) + message) * 2)
    for _ in range(2):
        size, = struct.unpack(">H", stream.recv(2, socket.MSG_WAITALL))
        replies.append(stream.recv(size, socket.MSG_WAITALL))
    say(*(f"{reply[3] & 15}/{reply[7]}" for reply in replies))


def upload_and_exit(name, size):
    dial(name, 9000).sendall(b"count\n" + bytes(int(size)))


def wait_for_the_deadline(name):
    silent, slow = dial(name, 443), dial(name, 443)
    slow.sendall(b"\x16\x03\x01\x02\x00\x01")
    say(outcome(silent), outcome(slow)[:1])


def siege(name):
    """Silent connections, and a flood of look-ups that goes on during a real request."""
    address = socket.gethostbyname(name)
    silent = [dial(address, 443) for _ in range(3000)]
    flooder = socket.socket(type=socket.SOCK_DGRAM)
    flooder.connect(STUB)

    def flood(numbers):
        for number in numbers:
            flooder.send(question(f"n{number}.{'refused' if number % 2 else 'example'}.com"))
            if number >= 50:
                flooder.recv(512)

    flood(range(10000))
    rest = threading.Thread(target=flood, args=[range(10000, 20000)])
    rest.start()
    fetch(name)
    rest.join()
    fetch("late.example.com")
    say(len(silent), "silent")


def churn(name, count):
    address = (socket.gethostbyname(name), 9001)
    for phase, rounds in ("warm", 1000), ("done", int(count)):
        for number in range(rounds):
            if number % 1000 == 0:
                say(f"<{number}>")
            with socket.socket() as connection:
                connection.connect(address)
                assert outcome(connection) == b"hi<end>"
        pause(phase)


def stall(name, size):
    connection = dial(name, 9000)
    pause("connected")
    connection.sendall(f"flood {size}\n".encode())
    connection.recv(1, socket.MSG_PEEK)
    fetch("other.example.com")
    pause("stalled")
    total = 0
    while piece := connection.recv(1 << 20):
        total += len(piece)
    say("received", total)


def exhaust(name):
    """Opens connections until one is refused, closes them, and tries again."""
    held = []
    try:
        while len(held) < 200:
            held.append(dial(name, 22))
            held[-1].recv(100)
    except ConnectionResetError:
        say("refused")
    for connection in held[:-1]:
        connection.shutdown(socket.SHUT_WR)
        outcome(connection)
    fetch(name)


def while_resolving(slow, quick):
    waiting = dial(slow, 80)
    waiting.sendall(f"GET / HTTP/1.1\r\nHost: {slow}\r\n\r\n".encode())
    fetch(quick)
    say("still waiting" if not select.select([waiting], [], [], 0)[0] else "answered")


def crowd(port, count):
    """Holds `count` connections, and tells what becomes of the last of them and of one more."""
    held = [dial("127.0.0.1", port) for _ in range(int(count))]
    talk("127.0.0.1", port)
    held[-1].sendall(b"TRACE / HTTP/1.1\r\n\r\n")
    say(held[-1].recv(12).decode())


def overtax_the_resolver(count):
    """Asks for one name more than the resolver, which answers none, may be waited on for."""
    waiting = []
    for number in range(int(count) + 1):
        waiting.append(dial(f"n{number}.example.com", 80))
        waiting[-1].sendall(f"GET / HTTP/1.1\r\nHost: n{number}.example.com\r\n\r\n".encode())
    answered = select.select(waiting, [], [])[0]
    say(len(answered), outcome(answered[0]).decode().split(": ")[-1].split("\n")[0])


def each_connection(port, handler, threaded=True):
    listener = socket.create_server((SPARE, port), backlog=4096)
    while True:
        connection = listener.accept()[0]
        if threaded:
            threading.Thread(target=handler, args=[connection], daemon=True).start()
        else:
            handler(connection)


def serve_commands():
    def obey(connection):
        with connection, connection.makefile("rb") as stream:
            command, *arguments = stream.readline().split()
            if command == b"count":
                say("counted", len(stream.read()))
            elif command == b"reset":
                connection.sendall(b"sorry")
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            elif command == b"flood":
                left = int(arguments[0])
                connection.setblocking(False)
                while left:
                    if not select.select([], [connection], [], 0.2)[1]:
                        say("blocked")
                        select.select([], [connection], [])
                    left -= connection.send(bytes(min(left, 1 << 18)))
    each_connection(9000, obey)


def serve_greetings():
    def greet(connection):
        with connection:
            connection.send(b"hi")
    each_connection(9001, greet, threaded=False)


def serve_proxy():
    """A corporate proxy. It passes on a server's greeting in the same segment as its own reply."""
    def tunnel(client):
        head = client.recv(65536).decode()
        say(head)
        if "Proxy-Authorization: Basic bWU6c2VjcmV0" not in head:
            return client.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
        port = head.split()[1].split(":")[1]
        origin = dial("198.51.100.10", port)
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n" + (origin.recv(100) if port == "22" else b""))
        with client, origin:
            while True:
                source = select.select([client, origin], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (origin if source is client else client).sendall(data)
    each_connection(3128, tunnel)


def serve_events(certificate):
    """An API that sends its second event only when the test says so."""
    class Events(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            say("asked")
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            self.wfile.write(b"6\r\nfirst\n\r\n")
            sys.stdin.readline()
            self.wfile.write(b"7\r\nsecond\n\r\n0\r\n\r\n")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server = http.server.HTTPServer((SPARE, 4443), Events)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
globals()[sys.argv[1]](*sys.argv[2:])
