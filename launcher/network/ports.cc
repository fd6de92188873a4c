#include "launcher/network/ports.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "launcher/network/host_network.h"

namespace agentpen::network {
namespace {

// Each has up to two listeners, and one message can carry 253 descriptors.
constexpr int kMostHostPorts = 120;

// The user's come first. With --net none, only they count.
template <typename T>
std::vector<Given<T>> ports_granted(const Policy& policy, std::vector<Given<T>> ports,
                                    const std::vector<Given<T>>& added) {
  if (policy.request.net != Net::none) ports.insert(ports.end(), added.begin(), added.end());
  return ports;
}

bool is_served_in_pen(const NetworkPlan& plan, std::uint16_t port) {
  return std::ranges::any_of(plan.netns.listeners,
                             [port](netns::LoopbackPort where) { return where.port == port; });
}

void add_host_port(const Policy& policy, NetworkPlan& plan, const Given<std::uint16_t>& given) {
  const std::uint16_t port = given.value;
  if (plan.gate.broker && plan.gate.broker->port == port) {
    throw Error(strf("{}: the broker has port {} in the pen", given.origin.text, port),
                "Move the server to another port, or use --no-broker.");
  }
  if (is_served_in_pen(plan, port)) return;
  const bool by_pasta = plan.pasta && !plan.log && listens_on_ipv4_loopback(policy.facts, port);
  if (by_pasta) {
    plan.pasta->host_ports.push_back(port);
    plan.pasta->required = true;
  } else {
    plan.netns.listeners.push_back({AF_INET, port});
  }
  plan.netns.listeners.push_back({AF_INET6, port});
  plan.rows.push_back({"host-port", std::to_string(port), given.origin.text});
}

void add_published(NetworkPlan& plan, const Given<PublishedPort>& given) {
  const auto [host, pen] = given.value;
  const auto earlier =
      std::ranges::find(plan.published, host, [](const auto& other) { return other.value.host; });
  if (earlier != plan.published.end()) {
    if (earlier->value.pen == pen || given.origin.kind == Origin::Kind::automatic) return;
    throw Error(strf("{}: the host's port {} is published twice, for the pen's {} and {}",
                     given.origin.text, host, earlier->value.pen, pen),
                "Give each its own, as in --publish HOSTPORT:PORT.");
  }
  if (is_served_in_pen(plan, pen)) {
    if (given.origin.kind == Origin::Kind::automatic) return;
    throw Error(strf("{}: the pen's port {} cannot be published, since it leads out of the pen",
                     given.origin.text, pen),
                "--host-port or the broker has it. Have the pen's server use another port.");
  }
  plan.published.push_back(given);
  plan.netns.lowest_port = std::min(plan.netns.lowest_port, pen);
  plan.rows.push_back({"publish", strf("{}:{}", host, pen), given.origin.text});
}

Error publishing_error(const Given<PublishedPort>& port, const Request& request, int code) {
  const auto [host, pen] = port.value;
  const std::string other = strf("choose another, as in --publish {}:{}",
                                 host < 1024 ? 8000 + host : host % 65535 + 1, pen);
  const std::string subject = strf("{}: cannot publish port {}", port.origin.text, host);
  if (code != EADDRINUSE) {
    return Error(strf("{}: {}", subject, errno_text(code)),
                 strf("If it is privileged, {}.", other));
  }
  // A login's callback cannot be moved.
  const bool users_own = std::ranges::any_of(request.published_ports, [&](const auto& given) {
    return given.value.host == port.value.host;
  });
  return Error(subject + ": it is in use on this machine",
               strf("Stop the program that has it (ss -ltnp 'sport = {}' names it){}.", host,
                    users_own ? ", or " + other : ""));
}

}  // namespace

void plan_ports(const Policy& policy, NetworkPlan& plan) {
  const Request& request = policy.request;
  for (const auto& port : ports_granted(policy, request.host_ports, policy.host_ports)) {
    add_host_port(policy, plan, port);
  }
  const auto is_ipv6 = [](netns::LoopbackPort where) { return where.family == AF_INET6; };
  if (std::ranges::count_if(plan.netns.listeners, is_ipv6) > kMostHostPorts) {
    throw Error(strf("a pen can have at most {} host ports", kMostHostPorts),
                "Give --host-port fewer times, here or in the config.");
  }
  for (const auto& port : ports_granted(policy, request.published_ports, policy.published_ports)) {
    add_published(plan, port);
  }
}

std::vector<Fd> listen_on_host(const Given<PublishedPort>& port, const Request& request) {
  std::vector<Fd> listeners;
  for (const int family : {AF_INET, AF_INET6}) {
    const netns::LoopbackPort where{family, port.value.host};
    if (Fd listener = netns::listen_on_loopback(where)) {
      listeners.push_back(std::move(listener));
    } else if (!netns::lacks_ipv6(where, errno)) {
      const Error error = publishing_error(port, request, errno);
      if (port.origin.kind != Origin::Kind::automatic) throw Error(error);
      if (request.verbosity != Verbosity::quiet) say(describe(error));
      return {};
    }
  }
  return listeners;
}

}  // namespace agentpen::network
