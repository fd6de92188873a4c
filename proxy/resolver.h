// Asks the host's resolver, through getaddrinfo so that VPN and NSS set-ups work. That call blocks
// and cannot be cancelled, so it runs on threads that start on demand and that nobody waits for.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "proxy/address.h"
#include "proxy/io/socket.h"

namespace agentpen::proxy {

struct Resolution {
  enum class Status : std::uint8_t { found, no_such_name, no_records, failed, overloaded };
  struct Found {
    Address address;
    Scope scope;
  };

  Status status = Status::failed;
  std::string problem{};
  std::vector<Found> addresses{};  // in the host's order of preference
  std::string reply{};             // the whole DNS message, where a record type was asked for
};

class Resolver {
 public:
  explicit Resolver(Loop& loop) : loop_(loop) {}
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;
  ~Resolver();

  // Finds addresses, or with a `record_type` the DNS records of that type. Callers who ask the same
  // share one look-up, and what was found is reused for a short time.
  Task<Resolution> resolve(std::string name, Clock::duration patience,
                           std::uint16_t record_type = 0);

 private:
  using Question = std::pair<std::string, std::uint16_t>;
  struct Lookup {
    std::optional<Resolution> result;
    Time started;
    Time expires = kNever;
    std::list<Alarm*> waiters;
  };
  class Workers;

  std::shared_ptr<Lookup> find_or_start(const Question& question);
  Task<> collect(Fd doorbell);

  Loop& loop_;
  std::shared_ptr<Workers> workers_;
  std::map<Question, std::shared_ptr<Lookup>> lookups_;
  std::size_t running_ = 0;
};

}  // namespace agentpen::proxy
