#include "netns/link.h"

#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/route.h>
#include <sys/ioctl.h>

#include <cstring>
#include <memory>
#include <new>

#include "launcher/base/error.h"
#include "launcher/base/text.h"

namespace agentpen::netns {
namespace {

// In a new namespace the kernel numbers links from 1, but fallback tunnels may follow the loopback.
constexpr int kLoopbackIndex = 1;
// The largest that pasta takes.
constexpr unsigned kTapMtu = 65520;
// Some versions of pasta often leave an upload's segments unacknowledged until they are sent again.
// From TCP's usual floor of 200 ms, doubled each time, a few megabytes can take minutes.
constexpr std::uint32_t kLeastRetransmitMs = 1;

template <typename T>
std::unique_ptr<T, void (*)(T*)> own_nl(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

void check_nl(int result, std::string_view operation) {
  if (result < 0) throw Error(strf("cannot {} in the pen: {}", operation, nl_geterror(result)));
}

class Routing {
 public:
  Routing() { check_nl(nl_connect(socket_.get(), NETLINK_ROUTE), "open a netlink socket"); }

  int index_of(const char* name) const {
    ifreq request{};
    std::strncpy(request.ifr_name, name, IFNAMSIZ - 1);
    check(ioctl(nl_socket_get_fd(socket_.get()), SIOCGIFINDEX, &request), "find the link", name);
    return request.ifr_ifindex;
  }

  void bring_up(int index, unsigned flags = 0, unsigned mtu = 0) const {
    const auto link = own_nl(rtnl_link_alloc(), rtnl_link_put);
    const auto change = own_nl(rtnl_link_alloc(), rtnl_link_put);
    rtnl_link_set_ifindex(link.get(), index);
    rtnl_link_set_flags(change.get(), IFF_UP | flags);
    if (mtu != 0) rtnl_link_set_mtu(change.get(), mtu);
    check_nl(rtnl_link_change(socket_.get(), link.get(), change.get(), 0), "bring a link up");
  }

  // Gives libnl's result.
  int add_address(int index, const std::string& text) const {
    const auto address = own_nl(rtnl_addr_alloc(), rtnl_addr_put);
    rtnl_addr_set_ifindex(address.get(), index);
    rtnl_addr_set_local(address.get(), parse(text).get());
    rtnl_addr_set_flags(address.get(), IFA_F_NODAD);
    return rtnl_addr_add(socket_.get(), address.get(), 0);
  }

  void add_route(int index, const std::string& destination) const {
    const auto route = own_nl(rtnl_route_alloc(), rtnl_route_put);
    auto hop = own_nl(rtnl_route_nh_alloc(), rtnl_route_nh_free);
    rtnl_route_nh_set_ifindex(hop.get(), index);
    rtnl_route_add_nexthop(route.get(), hop.release());
    rtnl_route_set_dst(route.get(), parse(destination).get());
    // The kernel heeds this metric only if it is locked.
    rtnl_route_set_metric(route.get(), RTAX_RTO_MIN, kLeastRetransmitMs);
    rtnl_route_set_metric(route.get(), RTAX_LOCK, 1U << RTAX_RTO_MIN);
    check_nl(rtnl_route_add(socket_.get(), route.get(), NLM_F_EXCL), "add a route");
  }

 private:
  static std::unique_ptr<nl_addr, void (*)(nl_addr*)> parse(const std::string& text) {
    nl_addr* address = nullptr;
    check_nl(nl_addr_parse(text.c_str(), AF_UNSPEC, &address), "read an address");
    return own_nl(address, nl_addr_put);
  }

  std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_ = own_nl(nl_socket_alloc(), nl_socket_free);
};

// Made here rather than by pasta, so that the link is there before the command starts. It is
// persistent, so pasta's exit does not wait for the kernel to unregister it.
bool make_tap() {
  const Fd device(open("/dev/net/tun", O_RDWR | O_CLOEXEC));
  ifreq request{};
  std::strncpy(request.ifr_name, kInterface, IFNAMSIZ - 1);
  request.ifr_flags = IFF_TAP | IFF_NO_PI;
  return device && ioctl(device.get(), TUNSETIFF, &request) == 0 &&
         ioctl(device.get(), TUNSETPERSIST, 1) == 0;
}

// The host's own sockets deal with the real path. BBR, inherited from the host, would take pasta's
// pauses for a slow link. Reno is in every kernel; where /proc/sys is read-only, uploads are
// slower.
void prefer_reno() {
  const Fd setting(open("/proc/sys/net/ipv4/tcp_congestion_control", O_WRONLY | O_CLOEXEC));
  if (setting) try_write_all(setting.get(), "reno");
}

void configure_tap(const Routing& routing, const Spec& spec) {
  const int tap = routing.index_of(kInterface);
  // pasta takes every frame, so there is no neighbour to find and no router to name.
  routing.bring_up(tap, IFF_NOARP, kTapMtu);
  check_nl(routing.add_address(tap, kAddress4), "add an address");
  if (spec.reach != Reach::internet) return;
  prefer_reno();
  for (const std::string& destination : spec.ipv4_routes) routing.add_route(tap, destination);
  if (!spec.ipv6) return;
  check_nl(routing.add_address(tap, kAddress6), "add an IPv6 address");
  routing.add_route(tap, "::/0");
}

}  // namespace

void configure_links(const Spec& spec) {
  const Routing routing;
  routing.bring_up(kLoopbackIndex);
  if (spec.reach == Reach::loopback) return;

  // On a loopback link, every address of the prefix is local.
  const int prefix = spec.reach == Reach::gate ? kGatePrefix : 32;
  check_nl(routing.add_address(kLoopbackIndex, strf("{}/{}", kGateAddress, prefix)),
           "add the gate's address");
  // With AI_ADDRCONFIG, glibc leaves ::1 out of "localhost" unless there is another IPv6 address.
  // This fails only where the kernel has no IPv6, and so no ::1.
  if (!spec.ipv6) routing.add_address(kLoopbackIndex, kAddress6);

  if (spec.tap == Need::no) return;
  if (make_tap()) {
    configure_tap(routing, spec);
  } else if (spec.tap == Need::yes) {
    throw_errno("make the pen's link with", "/dev/net/tun",
                "Only --net open needs it; all else works with --no-pasta.");
  }
}

}  // namespace agentpen::netns
