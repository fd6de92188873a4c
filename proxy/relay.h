// Carries one connection's bytes both ways, unchanged. Half-closes, resets and back-pressure pass
// through, and a connection holds no buffer or pipe while it is idle.
#pragma once

#include "proxy/context.h"
#include "proxy/wire/http_screen.h"

namespace agentpen::proxy {

class Relay {
 public:
  // It counts the bytes in `event`, and pays for the client's from `budget`, unless that is null.
  Relay(Context& context, Socket& client, Fd origin, Event& event, Budget* budget);

  // From now on the client may only send HTTP requests for `host`.
  void hold_to_host(const std::string& host) { screen_ = std::make_unique<HttpScreen>(host); }
  // Starts the way from the origin to the client, with `first`.
  void start(std::string first);
  // Then this runs the other way, with a `first` that is already paid for, until both have ended.
  Task<> finish(std::string first);
  // Makes finish() reset both sides, and carry nothing more.
  void abort();

 private:
  struct Way {
    Socket& from;
    Socket& to;
    std::uint64_t& carried;
    Budget* budget;
  };

  Task<> carry(Way way, std::string first);
  Task<int> pump(const Way& way);
  Task<int> copy_some(const Way& way);
  Task<int> splice_some(const Way& way);
  bool screen(const Way& way, std::string_view& bytes, std::string& storage);
  bool pay(const Way& way, std::size_t bytes);

  Context& context_;
  Socket& client_;
  Socket origin_;
  Event& event_;
  Budget* budget_;
  std::unique_ptr<HttpScreen> screen_;
  Task<> downstream_;
  bool broken_ = false;
};

}  // namespace agentpen::proxy
