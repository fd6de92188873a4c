// The terminal behaves as it does with no sandbox.
#include "tests/world/terminal.h"

#include "tests/e2e/core/leftovers.h"

namespace agentpen::test {
namespace {

class Terminals : public World {
 protected:
  // Types a line at the shell, and gives what comes before the next prompt.
  std::string enter(const std::string& line) {
    shell.send(line + "\n");
    return shell.expect(Pty::kPrompt);
  }
  // Starts a script in a pen, and waits until it has said "up".
  void begin(const std::string& script, const std::string& after = "") {
    write("script", "echo up''up\n" + script);
    shell.send("agentpen sh script" + after + "\n");
    shell.expect("upup");
  }

  Pty shell = Pty::shell();
};

TEST_F(Terminals, ThePenHasItsOwnPtyWithTheSameSizeAndModes) {
  enter(
      "stty erase ^H rows 31 cols 97; stty -a > outside; agentpen sh -c 'stty -a > inside; ls "
      "/dev/pts > ptys'");
  EXPECT_EQ(read("inside"), read("outside"));
  EXPECT_EQ(read("ptys"), "0\nptmx\n");
}

TEST_F(Terminals, TypingEchoesOnceAndOutputIsUnchanged) {
  begin("read line; printf 'got %s\\nend\\n' \"$line\"");
  shell.expect("\r\n");
  shell.send("word\n");
  EXPECT_EQ(shell.expect("end\r\n"), "word\r\ngot word\r\nend\r\n");
}

TEST_F(Terminals, AResizeReachesTheProgram) {
  write("script", "trap 'stty size; exit' WINCH; echo up''up; sleep 100 & wait");
  shell.send("agentpen sh script\n");
  shell.expect("upup");
  shell.resize(50, 132);
  EXPECT_TRUE(has(shell.expect(Pty::kPrompt), "50 132"));
}

TEST_F(Terminals, CtrlCReachesTheProgramsHandler) {
  write("script", "trap 'echo handled; exit 5' INT; echo up''up; sleep 100 & wait");
  shell.send("agentpen sh script; echo status=$?\n");
  shell.expect("upup");
  shell.send("\x03");
  EXPECT_TRUE(has(shell.expect("status=5"), "handled"));
}

TEST_F(Terminals, CtrlCEndsTheShellScriptAroundThePenToo) {
  write("loop", "for i in 1 2; do agentpen sh -c 'echo round$0; exec sleep 100' $i; done");
  shell.send("bash loop\n");
  shell.expect("round1");
  shell.send("\x03");
  EXPECT_TRUE(lacks(shell.expect(Pty::kPrompt), "round2"));
  EXPECT_TRUE(has(enter("echo status=$?"), "status=130"));
}

TEST_F(Terminals, CtrlZStopsTheJobAndFgContinuesIt) {
  begin("read line; echo got=$line");
  shell.send("\x1a");
  EXPECT_TRUE(has(shell.expect(Pty::kPrompt), "Stopped"));
  shell.send("fg\n");
  shell.expect("sh script");
  shell.send("more\n");
  EXPECT_TRUE(has(shell.expect(Pty::kPrompt), "got=more"));
}

TEST_F(Terminals, AProgramThatStopsItselfGivesTheShellBack) {
  for (const char* stop : {"kill -TSTP 0", "kill -STOP $$"}) {
    begin(strf("stty raw; {}; echo went''on", stop));
    EXPECT_TRUE(has(shell.expect(Pty::kPrompt), "Stopped"));
    EXPECT_TRUE(has(enter("fg"), "wenton"));
  }
}

TEST_F(Terminals, WithNoShellToContinueItAStopIsPassedOver) {
  Pty alone({kAgentpen, "sh", "-c", "kill -TSTP 0; echo went''on"});
  EXPECT_EQ(alone.wait(), 0);
  EXPECT_TRUE(has(alone.output(), "wenton"));
}

TEST_F(Terminals, ABackgroundJobRunsUntilItReads) {
  begin("read line; echo got=$line", " & wait; echo waited=$?");
  shell.expect("waited=");
  shell.expect(Pty::kPrompt);
  EXPECT_TRUE(has(enter("jobs"), "Stopped"));
  shell.send("fg\n");
  shell.expect("sh script");
  shell.send("late\n");
  EXPECT_TRUE(has(shell.expect(Pty::kPrompt), "got=late"));
}

TEST_F(Terminals, ModesAreRestoredHoweverTheCommandEnds) {
  for (const char* ending : {"exit", "kill -KILL $$"}) {
    write("script", strf("stty raw -echo; {}", ending));
    write("outer", "stty -g > before; agentpen sh script; stty -g > after");
    enter("sh outer");
    EXPECT_EQ(read("after"), read("before"));
  }
}

TEST_F(Terminals, EachStreamIsATerminalOnlyIfItIsOutside) {
  write("script", "for n in 0 1 2; do test -t $n; printf $? >> seen; done; echo tty > /dev/tty");
  for (int mix = 0; mix < 8; ++mix) {
    write("seen", "");
    const std::string shown =
        enter(strf("{}agentpen sh script{}{}", (mix & 4) != 0 ? "true | " : "",
                   (mix & 1) != 0 ? " 2> errors" : "", (mix & 2) != 0 ? " | cat" : ""));
    EXPECT_EQ(read("seen"), strf("{:03b}", mix));
    EXPECT_TRUE(has(shown, "tty\r\n")) << mix;
  }
}

TEST_F(Terminals, APromptOnDevTtyWorksInAPipeline) {
  write("script", "echo up''up > /dev/tty; read answer < /dev/tty; echo $answer-$(cat)");
  shell.send("echo piped | agentpen sh script > out 2>&1\n");
  shell.expect("upup");
  shell.send("typed\n");
  shell.expect(Pty::kPrompt);
  EXPECT_EQ(read("out"), "typed-piped\n");
}

TEST_F(Terminals, APagerAfterThePenGetsTheKeys) {
  write("pager", "read first; echo $first$first; read key < /dev/tty; echo key=$key; touch done");
  shell.send("agentpen sh -c 'echo up; until test -e done; do sleep 0.01; done' | sh pager\n");
  shell.expect("upup");
  shell.send("q\n");
  EXPECT_TRUE(has(shell.expect(Pty::kPrompt), "key=q"));
}

TEST_F(Terminals, ThePenCannotTypeAtTheUsersShell) {
  write("type.py",
        "import fcntl, termios\n"
        "for c in b'touch typed\\n': fcntl.ioctl(0, termios.TIOCSTI, bytes([c]))\n");
  // Even with the filter off, it can only type at its own pty.
  enter("agentpen python3 type.py; agentpen --no-seccomp python3 type.py");
  enter("true");
  EXPECT_FALSE(exists("typed"));
  if (sh("cat /proc/sys/dev/tty/legacy_tiocsti").out == "0\n") return;  // nobody can, here
  enter("python3 type.py");
  EXPECT_TRUE(wait_until([] { return exists("typed"); }));
}

TEST_F(Terminals, AHangUpEndsThePen) {
  write("script", "trap 'touch hung-up; exit 3' HUP; echo up''up; sleep 100 & wait");
  Pty alone({kAgentpen, "sh", "script"});
  alone.expect("upup");
  alone.hang_up();
  EXPECT_EQ(alone.wait(), 3);
  EXPECT_TRUE(exists("hung-up"));
  EXPECT_TRUE(wait_until([] { return leftovers().empty(); })) << leftovers();
}

TEST_F(Terminals, AllOutputArrivesBeforeTheExit) {
  Pty alone({kAgentpen, "seq", "100000"});
  EXPECT_EQ(alone.wait(), 0);
  EXPECT_EQ(alone.output(), must("seq 100000 | sed 's/$/\\r/'"));
}

}  // namespace
}  // namespace agentpen::test
