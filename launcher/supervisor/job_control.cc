#include "launcher/supervisor/job_control.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "launcher/base/error.h"

namespace agentpen::supervisor {
namespace {

using Type = pen::Message::Type;

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

sigset_t handled_signals() {
  return set_of({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP,
                 SIGTTIN, SIGTTOU, SIGCONT, SIGPIPE});
}

// Sends a signal to `target`, which includes this process, and lets it have its effect here.
void take_signal(pid_t target, int number) {
  const sigset_t one = set_of({number});
  kill(target, number);
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

// Gives false if the kernel dropped the signal, as it does where no shell could continue the job.
bool stop(pid_t target, int number) {
  take_signal(target, number);
  const sigset_t continued = set_of({SIGCONT});
  const timespec now{};
  return sigtimedwait(&continued, nullptr, &now) == SIGCONT;
}

}  // namespace

sigset_t block_signals() {
  const sigset_t handled = handled_signals();
  sigset_t before;
  check(sigprocmask(SIG_BLOCK, &handled, &before), "block signals");
  return before;
}

JobControl::JobControl(Terminal& terminal, const pen::Channel& init)
    : terminal_(terminal), init_(init), wants_terminal_(terminal.is_interactive()) {
  const sigset_t handled = handled_signals();
  signals_ = check_fd(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals");
}

void JobControl::start() {
  if (wants_terminal_) terminal_.hold();
  init_.send({Type::start, terminal_.held() ? 1 : 0});
}

void JobControl::resume() {
  if (wants_terminal_) terminal_.hold();
  init_.send({Type::resume, terminal_.held() ? 1 : 0});
}

void JobControl::on_signal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) != sizeof info) return;
  const int number = static_cast<int>(info.ssi_signo);
  if (number == SIGPIPE) return;
  if (number == SIGCONT) {
    resume();
  } else if (number == SIGWINCH && terminal_) {
    terminal_.copy_size();
    if (!terminal_.held()) init_.send({Type::signal_job, SIGWINCH});
  } else if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) {
    stop_requested_ = true;
    init_.send({Type::signal_job, SIGTSTP});
  } else {
    // A terminal signals the whole job, and kill(1) one process.
    init_.send({info.ssi_code == SI_KERNEL ? Type::signal_job : Type::signal_command, number});
  }
}

void JobControl::on_command_stopped(int signal) {
  const bool requested = std::exchange(stop_requested_, false);
  if (terminal_ && !terminal_.held() && (signal == SIGTTIN || signal == SIGTTOU)) {
    // The command has reached for its terminal.
    wants_terminal_ = true;
    if (!terminal_.in_foreground() && !stop(0, signal)) on_hangup();
  } else if (terminal_ || requested) {
    const bool whole_job = terminal_.held() && !requested;
    terminal_.drain();
    terminal_.release();
    stop(whole_job ? 0 : getpid(), SIGTSTP);
  } else {
    // With no terminal there is no job to stop. The command stays as it is until a SIGCONT.
    return;
  }
  resume();
}

void JobControl::on_hangup() const {
  init_.send({Type::signal_job, SIGHUP});
  init_.send({Type::signal_job, SIGCONT});
}

void pass_interrupt_to_job() { take_signal(0, SIGINT); }

}  // namespace agentpen::supervisor
