// Two ways to sit at a terminal: a bare pty for exact bytes and modes, and tmux for what a person
// would see. Waiting throws when it times out, which fails the test and shows what was there.
#pragma once

#include <termios.h>

#include "tests/world/world.h"

namespace agentpen::test {

// A command as the session leader of a new 80x24 pty, which is all three of its streams.
class Pty {
 public:
  explicit Pty(const Strings& argv, const How& how = {});
  // An interactive bash with job control, which has shown kPrompt.
  static Pty shell(const How& how = {});
  static constexpr const char* kPrompt = "ready> ";

  pid_t pid() const { return child_.pid(); }
  int master() const { return master_.get(); }
  void send(std::string_view keys) const;
  // Reads until `text` comes, and gives all that came after the last match, `text` included.
  // Typed keys are echoed, so wait for something that the typed line does not spell out.
  std::string expect(std::string_view text);
  // Everything read so far.
  const std::string& output() const { return output_; }
  void resize(int rows, int columns) const;
  termios modes() const;
  void hang_up() { master_.reset(); }
  // Reads until the command ends, and gives its status.
  int wait();

 private:
  bool read_some(int timeout_ms);

  Fd master_;
  Child child_;
  std::string output_;
  std::size_t matched_ = 0;
};

// A tmux server with one window, which runs bash with the prompt Pty::kPrompt.
class Tmux {
 public:
  explicit Tmux(const How& how = {}, int rows = 40, int columns = 120);
  Tmux(const Tmux&) = delete;
  Tmux& operator=(const Tmux&) = delete;
  ~Tmux();

  void type(const std::string& text) const;
  // Keys by tmux's names: "Enter", "C-c", "Down".
  void press(const std::string& key) const;
  // Types a line and presses Enter.
  void enter(const std::string& line) const;
  void resize(int rows, int columns) const;
  // The window and its history as text, with wrapped lines joined.
  std::string screen() const;
  // Waits until the screen holds `text`, and gives the screen.
  std::string expect(std::string_view text) const;
  // Any other tmux command; gives its output.
  std::string command(const Strings& arguments) const;

 private:
  std::string socket_;
};

}  // namespace agentpen::test
