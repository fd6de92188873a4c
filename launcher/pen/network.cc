#include "launcher/pen/network.h"

#include <fcntl.h>
#include <sched.h>

#include "launcher/base/error.h"
#include "launcher/pen/namespaces.h"

namespace agentpen::pen {
namespace {

// Init writes the maps before all else, so this hardly ever waits.
void await_id_maps(const Child& init) {
  while (read_all(open_path("/proc/self/uid_map", O_RDONLY).get(), 4096, "the uid map").empty()) {
    if (wait_readable(init.pidfd(), 1)) throw Error("the pen ended before its ids were mapped");
  }
}

Message build_network(const Child& init, const netns::Spec& spec, const User& user) {
  check(setns(init.pidfd(), CLONE_NEWUSER), "join the pen's user namespace");
  create_network_namespace(user);
  Message built{.type = Message::Type::network, .fds = netns::configure(spec)};
  built.fds.push_back(open_path("/proc/self/ns/net", O_RDONLY));
  built.fds.push_back(open_path("/proc/self/ns/user", O_RDONLY));
  await_id_maps(init);
  return built;
}

}  // namespace

NetworkBuilder::NetworkBuilder(const Child& init, const netns::Spec& spec, const User& user)
    : child_(fork_child([&] {
        const Channel& parent = ends_.second;
        return parent.reporting_failure([&] { parent.send(build_network(init, spec, user)); });
      })) {
  ends_.second.close();
}

Network NetworkBuilder::result() const {
  Network network{.sockets = ends_.first.expect(Message::Type::network).fds};
  for (Fd* last : {&network.user_namespace, &network.network_namespace}) {
    *last = std::move(network.sockets.back());
    network.sockets.pop_back();
  }
  return network;
}

}  // namespace agentpen::pen
