#include "proxy/stub_dns.h"

#include <array>

#include "proxy/bounds.h"
#include "proxy/wire/cursor.h"
#include "proxy/wire/dns.h"
#include "proxy/wire/name.h"

namespace agentpen::proxy {
namespace {

// So that a flood of questions leaves time for connections.
constexpr int kDatagramsPerTurn = 64;
constexpr int kDnsQueueBytes = 4 << 20;

Event lookup_event(const DnsQuery& query) {
  Event event{.kind = Event::Kind::lookup, .name = query.name};
  if (query.type == kDnsTypeA || query.type == kDnsTypeAaaa) {
    event.detail = query.type == kDnsTypeA ? "A" : "AAAA";
  } else {
    event.detail = strf("TYPE{}", query.type);
  }
  return event;
}

// Dev servers hand out names such as app.localhost, and RFC 6761 gives them all the loopback.
std::string loopback_reply(const DnsQuery& query) {
  Strings records;
  if (query.type == kDnsTypeA) records.push_back(Address::ipv4(INADDR_LOOPBACK).packed());
  if (query.type == kDnsTypeAaaa) records.push_back(Address::parse("::1")->packed());
  return dns_reply(query, DnsCode::ok, records);
}

// Gives nothing if the host's resolver has to be asked.
std::optional<std::string> answer_at_once(Context& context, const DnsQuery& query) {
  if (query.problem != DnsCode::ok) return dns_reply(query, query.problem);
  if (is_in_domain(query.name, "localhost")) return loopback_reply(query);
  // Programs look addresses up in passing, and no rule would help them.
  if (!context.open && is_in_domain(query.name, "arpa"))
    return dns_reply(query, DnsCode::no_such_name);

  Judgement judgement{Verdict::no_name};
  if (!query.name.empty()) judgement = context.allowlist.judge(query.name, 0);
  DnsCode code = judgement.passes() ? DnsCode::ok : DnsCode::no_such_name;
  if (context.open && (judgement.passes() || judgement.verdict == Verdict::not_listed)) {
    if (context.open_queries < kMaxOpenQueries) return std::nullopt;
    judgement.verdict = Verdict::overloaded;
    code = DnsCode::server_failure;
  }
  Strings records;
  if (judgement.passes() && query.type == kDnsTypeA) {
    records.push_back(
        Address::ipv4(context.names.address_of(query.name, judgement.exact)).packed());
  }
  Event event = lookup_event(query);
  event.verdict = judgement.verdict;
  event.audited = judgement.verdict == Verdict::audited;
  context.report(event, context.loop.now());
  return dns_reply(query, code, records);
}

std::string reply_from(const Resolution& resolution, const DnsQuery& query, bool with_ipv6) {
  using Found = Resolution::Status;
  if (resolution.status == Found::no_such_name) return dns_reply(query, DnsCode::no_such_name);
  if (resolution.status != Found::found && resolution.status != Found::no_records) {
    return dns_reply(query, DnsCode::server_failure);
  }
  if (!resolution.reply.empty()) return adopt_dns_reply(query, resolution.reply);
  Strings records;
  for (const Resolution::Found& found : resolution.addresses) {
    const bool wanted =
        found.address.is_ipv4() ? query.type == kDnsTypeA : query.type == kDnsTypeAaaa && with_ipv6;
    if (wanted && records.size() < kMaxAddresses) records.push_back(found.address.packed());
  }
  return dns_reply(query, DnsCode::ok, records);
}

Task<std::string> answer_from_host(Context& context, const DnsQuery& query) {
  const Counted waiting(context.open_queries);
  const Time started = context.loop.now();
  const std::uint16_t type = query.type == kDnsTypeA || query.type == kDnsTypeAaaa ? 0 : query.type;
  const Resolution resolution = co_await context.resolver.resolve(query.name, kResolveTime, type);
  Event event = lookup_event(query);
  if (resolution.status == Resolution::Status::overloaded) event.verdict = Verdict::overloaded;
  context.report(event, started);
  co_return reply_from(resolution, query, context.open_ipv6);
}

// A reply that does not fit in the socket's queue is lost, as datagrams may be.
void send_datagram(int socket, const sockaddr_in& peer, const std::string& reply) {
  sendto(socket, reply.data(), reply.size(), MSG_DONTWAIT, reinterpret_cast<const sockaddr*>(&peer),
         sizeof peer);
}

Task<> answer_datagram_later(Context& context, std::shared_ptr<Socket> socket, sockaddr_in peer,
                             DnsQuery query) {
  std::string reply = co_await answer_from_host(context, query);
  send_datagram(socket->fd(), peer, fit_dns_datagram(query, std::move(reply)));
}

bool serve_one_datagram(Context& context, const std::shared_ptr<Socket>& socket) {
  std::array<char, kMaxDnsDatagram> message;  // the question comes first, and always fits
  sockaddr_in peer{};
  socklen_t peer_size = sizeof peer;
  const ssize_t size = recvfrom(socket->fd(), message.data(), message.size(), MSG_DONTWAIT,
                                reinterpret_cast<sockaddr*>(&peer), &peer_size);
  if (size < 0) return false;
  auto query = parse_dns_query({message.data(), static_cast<std::size_t>(size)});
  if (!query) return true;
  if (const auto reply = answer_at_once(context, *query)) {
    send_datagram(socket->fd(), peer, *reply);
  } else {
    context.loop.spawn(answer_datagram_later(context, socket, peer, std::move(*query)));
  }
  return true;
}

}  // namespace

Task<> serve_dns_datagrams(Context& context, Fd fd) {
  set_option(fd.get(), SOL_SOCKET, SO_RCVBUF, kDnsQueueBytes);
  const auto socket = std::make_shared<Socket>(context.loop, std::move(fd));
  for (;;) {
    const int ready = co_await socket->readable();
    if (ready < 0) co_return;
    for (int i = 0; i < kDatagramsPerTurn && serve_one_datagram(context, socket); ++i) {
    }
  }
}

Task<> serve_dns_stream(Context& context, Fd connection) {
  const Counted open(context.connections);
  Socket client(context.loop, std::move(connection));
  std::string input;
  client.set_timeout(kOpeningTime);
  for (;;) {
    Cursor cursor(input);
    const std::string_view message = cursor.counted(2);
    if (!cursor.ok()) {
      const int received = co_await client.receive(input);
      if (received <= 0) co_return;
      continue;
    }
    const std::optional<DnsQuery> query = parse_dns_query(message);
    input.erase(0, input.size() - cursor.rest().size());
    if (!query) co_return;
    std::optional<std::string> reply = answer_at_once(context, *query);
    if (!reply) reply = co_await answer_from_host(context, *query);
    const std::string framed = frame_dns_message(*reply);
    client.set_timeout(kOpeningTime);
    const int sent = co_await client.send(framed);
    if (sent < 0) co_return;
  }
}

}  // namespace agentpen::proxy
