// Makes the supervisor stand for the command in the user's shell: it passes signals on, stops when
// the command stops, and continues it.
#pragma once

#include <csignal>

#include "launcher/base/fd.h"
#include "launcher/pen/channel.h"
#include "launcher/supervisor/terminal.h"

namespace agentpen::supervisor {

// Blocks the signals that JobControl handles, and gives the mask from before. Call it before any
// process or thread is started.
sigset_t block_signals();

class JobControl {
 public:
  JobControl(Terminal& terminal, const pen::Channel& init);

  // Lets the command start, with the terminal if it is the only one to use it.
  void start();
  // Readable when on_signal should be called.
  int fd() const { return signals_.get(); }
  void on_signal();
  void on_command_stopped(int signal);
  void on_hangup() const;

 private:
  void resume();

  Terminal& terminal_;
  const pen::Channel& init_;
  Fd signals_;
  bool wants_terminal_;
  bool stop_requested_ = false;
};

// A shell abandons a loop or script only if the interrupt key reaches it or kills its child. With
// the terminal raw it does neither, so this sends the job the signal that the terminal would have.
void pass_interrupt_to_job();

}  // namespace agentpen::supervisor
