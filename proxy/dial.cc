#include "proxy/dial.h"

#include <fcntl.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cerrno>

#include "launcher/base/error.h"
#include "proxy/bounds.h"
#include "proxy/wire/http.h"

namespace agentpen::proxy {
namespace {

Dialled dial_failure(Verdict verdict, std::string detail, std::string address = {}) {
  return {Fd(), verdict, std::move(detail), std::move(address)};
}

}  // namespace

// The connection attempts to one origin. The first to succeed wins.
class Race {
 public:
  Race(Context& context, std::uint16_t port, const SocketMaker* make_socket)
      : context_(context), port_(port), make_socket_(make_socket), alarm_(context.loop) {}

  Task<Dialled> run(std::vector<Address> addresses) {
    const Time deadline = context_.loop.now() + kConnectTime;
    auto next = addresses.begin();
    while (!result_.socket && (next != addresses.end() || running_ > 0)) {
      if (next != addresses.end()) {
        const bool entered = enter(*next++, deadline);
        if (!entered) continue;
      }
      const Time until = next != addresses.end() ? context_.loop.now() + kAttemptDelay : kNever;
      const int woken = co_await alarm_.sleep_until(until);
      if (woken == -ECANCELED) break;
    }
    for (Socket& socket : sockets_) socket.cancel();
    for (const Task<>& task : attempts_) co_await task;
    co_return std::move(result_);
  }

 private:
  Fd open_socket(int family) const {
    if (make_socket_ == nullptr || !*make_socket_) {
      return Fd(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    }
    Fd fd = (*make_socket_)(family);
    if (fd && fcntl(fd.get(), F_SETFL, O_NONBLOCK) < 0) fd.reset();
    return fd;
  }

  bool enter(const Address& address, Time deadline) {
    Fd fd = open_socket(address.is_ipv4() ? AF_INET : AF_INET6);
    if (!fd || fd.get() >= context_.descriptor_limit - kSpareDescriptors / 2) {
      lose(address, fd ? EMFILE : errno);
      return false;
    }
    Socket& socket = sockets_.emplace_back(context_.loop, std::move(fd));
    socket.set_deadline(deadline);
    attempts_.push_back(attempt(socket, address));
    attempts_.back().start();
    return true;
  }

  Task<> attempt(Socket& socket, Address address) {
    const Counted running(running_);
    const Endpoint endpoint(address, port_);
    const int result = co_await socket.connect(endpoint.get(), endpoint.size());
    if (result < 0) {
      lose(address, -result);
    } else if (!result_.socket) {
      result_ = Dialled{.socket = socket.release(), .address = to_string(address)};
      keep_healthy(result_.socket.get());
    }
    alarm_.wake();
  }

  void lose(const Address& address, int code) {
    // That the host has no IPv6 says less than whatever happened over IPv4.
    const bool no_route = code == ENETUNREACH || code == EAFNOSUPPORT || code == EADDRNOTAVAIL;
    if (result_.socket || (no_route && !result_.detail.empty())) return;
    const bool exhausted = code == EMFILE || code == ENFILE;
    result_ = dial_failure(exhausted ? Verdict::overloaded : Verdict::unreachable,
                           code == ECANCELED ? "the run ended first" : errno_text(code),
                           to_string(address));
  }

  // The pen's own keep-alives end at the gate. These keep a silent stream in a NAT's table, and
  // find an origin that has vanished.
  static void keep_healthy(int fd) {
    constexpr int kKeepAliveSeconds = 60;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, kKeepAliveSeconds);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  }

  Context& context_;
  std::uint16_t port_;
  const SocketMaker* make_socket_;
  Alarm alarm_;
  std::list<Socket> sockets_;
  std::vector<Task<>> attempts_;
  std::size_t running_ = 0;
  Dialled result_{Fd(), Verdict::unreachable};
};

namespace {

// Those within `widest`, with the two families taking turns.
std::vector<Address> dialling_order(const Resolution& resolution, Scope widest) {
  std::vector<Address> order;
  for (const Resolution::Found& found : resolution.addresses) {
    if (found.scope <= widest) order.push_back(found.address);
  }
  for (auto next = order.begin(); next != order.end() && next + 1 != order.end(); ++next) {
    const auto other = std::find_if(next + 1, order.end(), [&](const Address& address) {
      return address.is_ipv4() != next->is_ipv4();
    });
    if (other != order.end()) std::rotate(next + 1, other, other + 1);
  }
  order.resize(std::min(order.size(), kMaxAddresses));
  return order;
}

// Why a resolution gave nothing to dial.
Dialled explain_resolution(const Resolution& resolution) {
  if (resolution.addresses.empty()) {
    const bool busy = resolution.status == Resolution::Status::overloaded;
    return dial_failure(busy ? Verdict::overloaded : Verdict::unresolved, resolution.problem);
  }
  const auto& best = *std::min_element(resolution.addresses.begin(), resolution.addresses.end(),
                                       [](auto& a, auto& b) { return a.scope < b.scope; });
  const std::string address = to_string(best.address);
  if (best.scope == Scope::private_range) {
    return dial_failure(Verdict::private_address, "it resolves to a private address", address);
  }
  return dial_failure(Verdict::forbidden_address, "it resolves to a local or reserved address",
                      address);
}

Task<Dialled> dial_directly(Context& context, std::string name, std::uint16_t port, Scope widest) {
  const Resolution resolution = co_await context.resolver.resolve(name, kResolveTime);
  std::vector<Address> addresses = dialling_order(resolution, widest);
  if (addresses.empty()) co_return explain_resolution(resolution);
  co_return co_await dial_addresses(context, std::move(addresses), port);
}

// Gives the status of the proxy's reply, or 0 for none. The reply's text could repeat the password,
// so nothing else of it is kept.
Task<int> ask_for_tunnel(Socket& proxy, std::string request, std::string& input) {
  proxy.set_timeout(kConnectTime);
  HttpParser parser(HttpParser::Role::response_without_body);
  int result = co_await proxy.send(request);
  while (result >= 0) {
    result = co_await proxy.receive(input);
    const Progress progress = result > 0 ? parser.parse_head(input) : Progress::error;
    if (progress == Progress::done) co_return parser.head().status;
    if (progress == Progress::error) break;
  }
  co_return 0;
}

Task<Dialled> dial_through_proxy(Context& context, std::string name, std::uint16_t port,
                                 Scope widest) {
  // The proxy resolves the name for itself. Where the host can too, it must find nothing forbidden.
  if (widest != Scope::forbidden) {
    const Resolution resolution = co_await context.resolver.resolve(name, kResolveTimeWithProxy);
    const bool known = !resolution.addresses.empty();
    if (resolution.status == Resolution::Status::overloaded ||
        (known && dialling_order(resolution, widest).empty())) {
      co_return explain_resolution(resolution);
    }
  }
  const UpstreamProxy& proxy = *context.upstream_proxy;
  Dialled dialled = co_await dial_directly(context, proxy.host, proxy.port, Scope::forbidden);
  if (!dialled.socket) {
    co_return dial_failure(
        dialled.verdict == Verdict::overloaded ? dialled.verdict : Verdict::unreachable,
        strf("the upstream proxy {}: {}", to_string(proxy), dialled.detail), dialled.address);
  }
  Socket socket(context.loop, std::move(dialled.socket));
  const int status =
      co_await ask_for_tunnel(socket, proxy.connect_request(name, port), dialled.early);
  if (status / 100 != 2) {
    std::string answer = status == 0 ? "gave no proper answer" : strf("answered {}", status);
    if (status == 407) answer += ", asking for the right user and password";
    co_return dial_failure(Verdict::unreachable,
                           strf("the upstream proxy {} {}", to_string(proxy), answer),
                           dialled.address);
  }
  dialled.socket = socket.release();
  dialled.detail = "through the upstream proxy";
  co_return std::move(dialled);
}

}  // namespace

bool Dialled::record(Event& event) const {
  event.address = address;
  event.detail = escape(detail);
  if (!socket) event.verdict = verdict;
  return static_cast<bool>(socket);
}

Task<Dialled> dial_name(Context& context, std::string name, std::uint16_t port, Scope widest) {
  // Only the broker's upstream can be the loopback, which no proxy could reach.
  if (context.upstream_proxy && !context.upstream_proxy->bypasses(name, port) &&
      !is_loopback_host(name)) {
    return dial_through_proxy(context, std::move(name), port, widest);
  }
  return dial_directly(context, std::move(name), port, widest);
}

Task<Dialled> dial_addresses(Context& context, std::vector<Address> addresses, std::uint16_t port,
                             const SocketMaker* make_socket) {
  Race race(context, port, make_socket);
  co_return co_await race.run(std::move(addresses));
}

}  // namespace agentpen::proxy
