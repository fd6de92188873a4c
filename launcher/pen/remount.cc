#include "launcher/pen/remount.h"

#include <sched.h>

#include "launcher/base/error.h"
#include "launcher/base/process.h"
#include "launcher/pen/channel.h"
#include "launcher/pen/mounts.h"

namespace agentpen::pen {

void remount(const BuiltPen& pen, const std::vector<Mount>& mounts) {
  auto [ours, theirs] = Channel::make_pair();
  const Child child = fork_child([&, &channel = theirs] {
    return channel.reporting_failure([&] {
      check(setns(pen.user_namespace, CLONE_NEWUSER), "join the pen's user namespace");
      check(setns(pen.mount_namespace, CLONE_NEWNS), "join the pen's mount namespace");
      apply_in_place(mounts);
      channel.send({Message::Type::finished});
    });
  });
  theirs.close();
  ours.expect(Message::Type::finished);
}

}  // namespace agentpen::pen
