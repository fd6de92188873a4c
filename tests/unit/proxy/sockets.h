// Runs a task of the gate on each back end, between sockets that the test itself holds.
#pragma once

#include <gmock/gmock.h>

#include <csignal>
#include <semaphore>
#include <thread>

#include "launcher/base/error.h"
#include "proxy/broker/broker.h"
#include "proxy/connection.h"

namespace agentpen::proxy {

inline constexpr const char* kNoUring = "this kernel or emulator has no io_uring";
inline constexpr int kPatienceMs = 120'000;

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
inline std::string hear(const Fd& fd, std::string_view end = {}) {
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

inline void speak(const Fd& fd, std::string_view text) { write_all(fd.get(), text, "a socket"); }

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
      finishing.acquire();
      context->loop.close();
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
                testing::HasSubstr("authorization: Bearer real-keys-0123456789"));
    return upstream;
  }

  void finish() {
    if (thread.joinable()) {
      finishing.release();
      thread.join();
    }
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
  std::binary_semaphore finishing{0};
};

}  // namespace agentpen::proxy
