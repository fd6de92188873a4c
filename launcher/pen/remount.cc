#include "launcher/pen/remount.h"

#include <sched.h>

#include "launcher/base/error.h"
#include "launcher/base/process.h"
#include "launcher/pen/channel.h"
#include "launcher/pen/mount_api.h"
#include "launcher/pen/mounts.h"

namespace agentpen::pen {

void remount(const BuiltPen& pen, const std::vector<Mount>& mounts) {
  auto ends = Channel::make_pair();
  Channel& channel = ends.second;
  const Child child = fork_child([&] {
    return channel.reporting_failure([&] {
      check(setns(pen.user_namespace, CLONE_NEWUSER), "join the pen's user namespace");
      // Only a tree in a namespace of one's own can be cloned.
      check(unshare(CLONE_NEWNS), "create a mount namespace");
      make_tree_private();
      apply_in_place(mounts, [&] {
        check(setns(pen.mount_namespace, CLONE_NEWNS), "join the pen's mount namespace");
      });
      channel.send({Message::Type::finished});
    });
  });
  channel.close();
  ends.first.expect(Message::Type::finished);
}

}  // namespace agentpen::pen
