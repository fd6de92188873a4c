// The loop, the relay and the broker on each back end, between sockets that the test itself holds.
#include <gmock/gmock.h>
#include <liburing.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "launcher/base/dir.h"
#include "launcher/base/error.h"
#include "proxy/broker/broker.h"
#include "proxy/connection.h"

namespace agentpen::proxy {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kNoUring = "this kernel or emulator has no io_uring";
constexpr int kPatienceMs = 120'000;

struct Listener {
  Listener() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    check(bind(fd.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
    check(listen(fd.get(), SOMAXCONN), "listen");
    check(getsockname(fd.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    port = ntohs(address.sin_port);
  }

  Fd dial() const {
    Fd client = check_fd(socket(AF_INET, SOCK_STREAM, 0), "socket");
    const Endpoint endpoint(Address::ipv4(INADDR_LOOPBACK), port);
    check(connect(client.get(), endpoint.get(), endpoint.size()), "connect");
    return client;
  }

  Fd take(int flags = 0) const {
    if (!wait_readable(fd.get(), kPatienceMs)) throw Error("nobody connected");
    return check_fd(accept4(fd.get(), nullptr, nullptr, flags), "accept");
  }

  Fd fd = check_fd(socket(AF_INET, SOCK_STREAM, 0), "socket");
  std::uint16_t port = 0;
};

// Reads up to and including `end`, or to the end of the stream. A reset reads as "<reset>".
std::string hear(const Fd& fd, std::string_view end = {}) {
  std::string text;
  std::string piece(end.empty() ? 65536 : 1, '\0');
  while (end.empty() || !text.ends_with(end)) {
    if (!wait_readable(fd.get(), kPatienceMs)) throw Error("silence after: " + escape(text));
    const ssize_t size = recv(fd.get(), piece.data(), piece.size(), 0);
    if (size <= 0) return size == 0 ? text : text + "<reset>";
    text.append(piece, 0, size);
  }
  return text;
}

void speak(const Fd& fd, std::string_view text) { write_all(fd.get(), text, "a socket"); }

std::string noise(std::size_t size) {
  std::mt19937 random(4);
  std::string block(65521, '\0');
  for (char& byte : block) byte = static_cast<char>(random());
  std::string bytes;
  while (bytes.size() < size) bytes += block;
  return bytes;
}

class OnEachBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    std::signal(SIGPIPE, SIG_IGN);
    auto backend = GetParam() == "epoll" ? make_epoll_backend() : make_uring_backend();
    if (!backend) GTEST_SKIP() << kNoUring;
    context.emplace(
        GateSpec{}, [this](const Event& event) { events.push_back(event); }, std::move(backend));
  }

  void TearDown() override {
    client.reset();
    if (context) finish();
  }

  // Connects `client` to a task, which runs on another thread.
  void serve(const std::function<Task<>(Fd)>& handler) {
    client = front.dial();
    Task<> task = handler(front.take(SOCK_NONBLOCK));
    thread = std::thread([this, task = std::move(task)]() mutable {
      task.start();
      while (!task.done()) context->loop.turn();
    });
  }

  // Gives the origin's end.
  Fd relay() {
    port_relay.port = origin.port;
    serve([this](Fd fd) { return serve_port_relay(*context, std::move(fd), port_relay); });
    return origin.take();
  }

  void start_broker() {
    broker.emplace(*context, BrokerSpec{.upstream = strf("http://127.0.0.1:{}", origin.port),
                                        .placeholder = "held",
                                        .load_key = [] { return "real-keys-0123456789"; }});
    serve([this](Fd fd) { return broker->serve(std::move(fd)); });
  }

  // Sends a request through the broker, and gives the upstream's end once its head is there.
  Fd ask(const std::string& line = "GET / HTTP/1.1", const std::string& fields = "") {
    start_broker();
    speak(client, line + "\r\nx-api-key: held\r\n" + fields + "\r\n");
    Fd upstream = origin.take();
    EXPECT_THAT(hear(upstream, "\r\n\r\n"),
                HasSubstr("authorization: Bearer real-keys-0123456789"));
    return upstream;
  }

  void finish() {
    if (thread.joinable()) thread.join();
    context->loop.close();
    EXPECT_EQ(context->connections + context->uploads, 0U);
  }

  std::optional<Context> context;
  std::optional<Broker> broker;
  std::vector<Event> events;
  Listener front;
  Listener origin;
  PortRelay port_relay;
  Fd client;
  std::thread thread;
};

INSTANTIATE_TEST_SUITE_P(Loop, OnEachBackend, testing::Values("io_uring", "epoll"),
                         [](const auto& test) { return test.param; });

Task<> record(Pending pending, std::vector<int>& results) {
  const int result = co_await pending;
  results.push_back(result);
}

TEST_P(OnEachBackend, AWaitEndsByDeadlineWakeOrClose) {
  Loop& loop = context->loop;
  Socket timed(loop, make_doorbell());
  Socket endless(loop, make_doorbell());
  Alarm alarm(loop);
  std::vector<int> results;
  loop.spawn(record(timed.readable(), results));
  loop.spawn(record(endless.readable(), results));
  loop.spawn(record(alarm.sleep_until(kNever), results));
  const Time before = loop.now();
  timed.set_timeout(20ms);
  while (results.empty()) loop.turn();
  EXPECT_GE(loop.now() - before, 20ms);
  alarm.wake();
  loop.turn();
  loop.close();
  EXPECT_EQ(results, (std::vector{-ETIMEDOUT, -EINTR, -ECANCELED}));
}

TEST_P(OnEachBackend, MoreOperationsThanTheRingHoldsAllComplete) {
  constexpr std::size_t kCount = 800;
  std::list<Socket> sockets;
  std::vector<int> results;
  for (std::size_t i = 0; i < kCount; ++i) {
    Socket& socket = sockets.emplace_back(context->loop, make_doorbell());
    ring_doorbell(socket.fd());
    context->loop.spawn(record(socket.readable(), results));
  }
  while (context->loop.tasks() > 0) context->loop.turn();
  EXPECT_EQ(results, std::vector<int>(kCount, POLLIN));
}

TEST_P(OnEachBackend, WaitingToWriteToAHalfClosedPeerDoesNotSpin) {
  Loop& loop = context->loop;
  const Fd peer = front.dial();
  Socket socket(loop, front.take(SOCK_NONBLOCK));
  shutdown(peer.get(), SHUT_WR);
  const std::string bytes = noise(32 << 20);
  Task<int> sending = socket.send(bytes);
  sending.start();
  socket.set_timeout(300ms);
  int turns = 0;
  for (; !sending.done(); ++turns) loop.turn();
  EXPECT_LT(turns, 100);
}

TEST_P(OnEachBackend, BytesCrossUnchangedBothWaysAtOnce) {
  const Fd server = relay();
  const std::string up = noise(12 << 20);
  const std::string down = "x" + noise(9 << 20);
  const auto send_all = [](const Fd& fd, const std::string& bytes) {
    speak(fd, bytes);
    shutdown(fd.get(), SHUT_WR);
  };
  const std::jthread uploader([&] { send_all(client, up); });
  const std::jthread downloader([&] { send_all(server, down); });
  EXPECT_TRUE(hear(server) == up);
  EXPECT_TRUE(hear(client) == down);
  finish();
  EXPECT_EQ(events.at(0).sent, up.size());
  EXPECT_EQ(events.at(0).received, down.size());
}

TEST_P(OnEachBackend, AHalfCloseLeavesTheOtherWayOpen) {
  Fd server = relay();
  speak(client, "question");
  shutdown(client.get(), SHUT_WR);
  EXPECT_EQ(hear(server), "question");
  const std::string answer = noise(16 << 20);
  const std::jthread answering([&] {
    speak(server, answer);
    server.reset();
  });
  EXPECT_TRUE(hear(client) == answer);
}

TEST_P(OnEachBackend, AnOriginsResetArrivesAsAResetAfterItsLastWords) {
  Fd server = relay();
  speak(client, "?");
  hear(server, "?");
  speak(server, "sorry");
  reset_on_close(server.get());
  server.reset();
  EXPECT_EQ(hear(client), "sorry<reset>");
}

TEST_P(OnEachBackend, AClientsResetArrivesAsAReset) {
  const Fd server = relay();
  reset_on_close(client.get());
  client.reset();
  EXPECT_EQ(hear(server), "<reset>");
}

TEST_P(OnEachBackend, AnOriginThatDiesInMidUploadDoesNotHangTheClient) {
  Fd server = relay();
  const std::jthread uploader([&] { EXPECT_FALSE(try_write_all(client.get(), noise(64 << 20))); });
  wait_readable(server.get(), kPatienceMs);
  speak(server, "too large");
  server.reset();
  EXPECT_THAT(hear(client), StartsWith("too large"));
}

TEST_P(OnEachBackend, TheBrokerStreamsBothWaysAndReusesItsConnection) {
  const Fd upstream =
      ask("POST /a HTTP/1.1", "transfer-encoding: chunked\r\nexpect: 100-continue\r\n");
  EXPECT_THAT(hear(client, "\r\n\r\n"), StartsWith("HTTP/1.1 100"));
  speak(client, "2;note\r\nab\r\n");
  EXPECT_EQ(hear(upstream, "ab\r\n"), "2\r\nab\r\n");
  speak(client, "0\r\nx-api-key: other\r\n\r\n");
  EXPECT_EQ(hear(upstream, "\r\n\r\n"), "0\r\n\r\n");
  speak(upstream,
        "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: "
        "chunked\r\n\r\n3\r\none\r\n");
  EXPECT_THAT(hear(client, "one\r\n"), StartsWith("HTTP/1.1 200 OK"));
  speak(upstream, "3\r\ntwo\r\n0\r\n\r\n");
  EXPECT_EQ(hear(client, "0\r\n\r\n"), "3\r\ntwo\r\n0\r\n\r\n");

  speak(client, "HEAD /b?key=held HTTP/1.1\r\nconnection: close\r\n\r\n");
  EXPECT_THAT(hear(upstream, "\r\n\r\n"), StartsWith("HEAD /b HTTP/1.1"));
  speak(upstream, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n");
  EXPECT_EQ(hear(client), "HTTP/1.1 200 OK\r\ncontent-length: 5\r\nconnection: close\r\n\r\n");
  client.reset();
  finish();
  EXPECT_EQ(events.at(1).detail, "HEAD /b 200");
}

TEST_P(OnEachBackend, ASecondRequestOnAConnectionIsCheckedToo) {
  start_broker();
  speak(client, "GET /a?key=held HTTP/1.1\r\n\r\nGET /b?key=other HTTP/1.1\r\n\r\n");
  const Fd upstream = origin.take();
  EXPECT_THAT(hear(upstream, "\r\n\r\n"), StartsWith("GET /a "));
  speak(upstream, "HTTP/1.1 204 No Content\r\n\r\n");
  EXPECT_THAT(hear(client), HasSubstr("\r\n\r\nHTTP/1.1 401"));
  EXPECT_FALSE(wait_readable(upstream.get(), 0));
}

TEST_P(OnEachBackend, AKeyThatAnErrorQuotesIsMaskedEvenAcrossPieces) {
  Fd upstream = ask();
  speak(upstream,
        "HTTP/1.1 401 No\r\nX-Seen: real-keys-0123456789\r\nContent-Length: 24\r\n\r\nbad "
        "real-keys-");
  EXPECT_THAT(hear(client, "\r\n\r\n"), Not(HasSubstr("real")));
  speak(upstream, "0123456789");
  EXPECT_EQ(hear(client, std::string(20, '*')), "bad " + std::string(20, '*'));
}

TEST_P(OnEachBackend, AResponseThatEndsByClosingIsWhole) {
  Fd upstream = ask();
  speak(upstream, "HTTP/1.0 200 OK\r\n\r\nall");
  upstream.reset();
  EXPECT_THAT(hear(client, "\r\n0\r\n\r\n"), EndsWith("3\r\nall\r\n0\r\n\r\n"));
}

TEST_P(OnEachBackend, AResponseThatIsCutShortDoesNotLookWhole) {
  Fd upstream = ask();
  speak(upstream, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nsome\r\n");
  upstream.reset();
  EXPECT_THAT(hear(client), EndsWith("some\r\n<reset>"));
}

TEST_P(OnEachBackend, ARedirectIsNotPassedOn) {
  const Fd upstream = ask();
  speak(upstream, "HTTP/1.1 307 Go\r\nLocation: https://b.example/\r\nContent-Length: 0\r\n\r\n");
  const std::string response = hear(client);
  EXPECT_THAT(response, StartsWith("HTTP/1.1 502"));
  EXPECT_THAT(response, Not(HasSubstr("b.example")));
}

TEST_P(OnEachBackend, AnEarlyAnswerReachesAClientThatIsStillSending) {
  const Fd upstream = ask("POST / HTTP/1.1", "content-length: 1000\r\n");
  speak(upstream, "HTTP/1.1 413 Large\r\nContent-Length: 2\r\n\r\nno");
  EXPECT_THAT(hear(client), EndsWith("\r\n\r\nno"));
  EXPECT_EQ(hear(upstream), "");
}

TEST_P(OnEachBackend, AClientThatHangsUpEndsTheUpstreamsWork) {
  const Fd upstream = ask();
  client.reset();
  EXPECT_EQ(hear(upstream), "");
}

int result_of_nop(int ring_fd, io_uring_params layout) {
  io_uring ring{};
  check(io_uring_queue_mmap(ring_fd, &layout, &ring), "map a ring");
  ring.features = layout.features;
  io_uring_prep_nop(io_uring_get_sqe(&ring));
  io_uring_submit(&ring);
  io_uring_cqe* completion = nullptr;
  check(io_uring_wait_cqe(&ring, &completion), "wait on a ring");
  return completion->res;
}

TEST(Ring, RefusesAnyOtherOperationAndAnyChangeOfItsRules) {
  const std::unique_ptr<Backend> backend = make_uring_backend();
  if (!backend) GTEST_SKIP() << kNoUring;
  const Dir descriptors = Dir::open("/proc/self/fd");
  int restricted = -1;
  for (const DirEntry& entry : descriptors.list()) {
    if (descriptors.read_link(entry.name) == "anon_inode:[io_uring]")
      restricted = std::stoi(entry.name);
  }
  io_uring_params layout{};
  const Fd free = check_fd(syscall(SYS_io_uring_setup, 256, &layout), "set up a ring");
  EXPECT_EQ(result_of_nop(free.get(), layout), 0);
  EXPECT_EQ(result_of_nop(restricted, layout), -EACCES);
  EXPECT_GE(syscall(SYS_io_uring_register, free.get(), IORING_REGISTER_PERSONALITY, nullptr, 0), 0);
  EXPECT_EQ(syscall(SYS_io_uring_register, restricted, IORING_REGISTER_PERSONALITY, nullptr, 0),
            -1);
  EXPECT_EQ(errno, EACCES);
}

}  // namespace
}  // namespace agentpen::proxy
