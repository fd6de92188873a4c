// The process that sees a run's duties through, whatever becomes of the supervisor.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "launcher/base/process.h"
#include "launcher/pen/channel.h"
#include "launcher/supervisor/duty.h"

namespace agentpen::supervisor {

using Duties = std::vector<std::unique_ptr<Duty>>;

// The supervisor's side. With no duties there is no process, and the methods do nothing.
class Keeper {
 public:
  // Starts preparing at once. This process must have no threads.
  explicit Keeper(const Duties& duties);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() { process_.detach(); }

  void await_prepared();
  // Hands the pen over. Once this returns, the command may start.
  void hand_over(const Child& init, Fd user_namespace, Fd mount_namespace);
  // Readable while the pen runs only if the keeper has failed or died; -1 without one.
  int fd() const { return channel_ ? channel_->fd() : -1; }
  // Call it once the pen is gone. Throws if a duty failed.
  void finish();
  // After finish(), waits until its process is gone.
  void reap();
  const DutyReport& report() const { return report_; }

 private:
  void expect(pen::Message::Type type);

  std::optional<pen::Channel> channel_;
  Child process_;
  DutyReport report_;
};

}  // namespace agentpen::supervisor
