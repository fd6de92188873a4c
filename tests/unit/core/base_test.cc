#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "launcher/base/error.h"
#include "launcher/base/path.h"
#include "launcher/base/process.h"
#include "launcher/pen/channel.h"
#include "tests/unit/fixture.h"

namespace agentpen::test {
namespace {

std::string random_bytes(std::mt19937& random) {
  std::string bytes(random() % 24, 'x');
  for (char& c : bytes) c = static_cast<char>(1 + random() % 255);
  return bytes;
}

TEST(Text, EscapeSpellsOutWhatCouldDriveATerminal) {
  EXPECT_EQ(escape("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(escape("\xc2\x9b"), "\\xc2\\x9b");  // the one-character CSI
  EXPECT_EQ(escape(std::string{'\xe2', '\x80', '\xae'}), "\\xe2\\x80\\xae");  // right-to-left
  EXPECT_EQ(escape("\xc0\x8a\xff"), "\\xc0\\x8a\\xff");
  EXPECT_EQ(escape("größe 日本 😀"), "größe 日本 😀");
}

TEST(Text, EscapedRandomBytesHoldNoControlAndAreStable) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    const std::string text = escape(random_bytes(random));
    for (const char c : text) ASSERT_TRUE(static_cast<unsigned char>(c) >= 0x20 && c != 0x7f);
    ASSERT_EQ(escape(text), text);
  }
}

TEST(Text, AShellReadsAQuotedWordBackExactly) {
  std::mt19937 random(2);
  std::string script = "printf '%s\\0'";
  std::string expected;
  for (int round = 0; round < 500; ++round) {
    const std::string word = round % 2 == 0 ? random_bytes(random) : strf("it's $({}) \\n", round);
    script += ' ' + shell_quote(word);
    expected += word + '\0';
  }
  EXPECT_EQ(capture({.argv = {"/bin/bash"}}, script).output, expected);
}

TEST(Text, NumbersAreDigitsOnly) {
  EXPECT_EQ(parse_unsigned("042"), 42U);
  for (const char* text : {"", "-1", "+1", " 1", "1 ", "0x1", "18446744073709551616"}) {
    EXPECT_FALSE(parse_unsigned(text)) << text;
  }
}

TEST(Path, ContainmentGoesByComponent) {
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/a"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_FALSE(is_within("/ab", "/a"));
  EXPECT_FALSE(is_within("/a", ""));
}

TEST(Path, NormalizingAndExpanding) {
  EXPECT_EQ(path_normalize("/a//b/./../c/"), "/a/c");
  EXPECT_EQ(path_normalize("/../a"), "/a");
  EXPECT_EQ(path_normalize("../a/../../b"), "../../b");
  EXPECT_EQ(expand_home("~/x", "/h"), "/h/x");
  EXPECT_EQ(expand_home("~bob/x", "/h"), "~bob/x");
}

TEST(Directory, FollowsNoLinkAndNeverLeavesItsTree) {
  const ScratchDir scratch;
  scratch.write_atomic("secret", "key", 0600, Dir::Sync::no);
  const Dir tree = scratch.make_subdirs("tree");
  tree.symlink("../secret", "file");
  tree.symlink("..", "up");
  EXPECT_EQ(scratch.read("secret", 10), "key");
  EXPECT_FALSE(tree.read("file", 10));
  EXPECT_FALSE(tree.read("up/secret", 10));
  EXPECT_THROW(tree.read("../secret", 10), Error);
  EXPECT_THROW(tree.write_atomic("up/secret", "", 0600, Dir::Sync::no), Error);
  tree.write_atomic("file", "new", 0600, Dir::Sync::yes);
  scratch.remove("tree");
  EXPECT_EQ(scratch.read("secret", 10), "key");
}

TEST(Directory, ReadingIsBoundedAndNeverBlocks) {
  const ScratchDir scratch;
  ASSERT_EQ(mkfifoat(scratch.fd(), "fifo", 0600), 0);
  EXPECT_FALSE(scratch.read("fifo", 10));
  scratch.write_atomic("big", "12345", 0600, Dir::Sync::no);
  EXPECT_THROW(scratch.read("big", 4), Error);
}

TEST(Directory, ListsAsEmptyOnceAnotherProcessHasRemovedIt) {
  const ScratchDir scratch;
  const Dir opened = scratch.make_subdirs("gone");
  scratch.remove("gone");
  EXPECT_TRUE(opened.list().empty());
}

TEST(Directory, RemovesATreeDeeperThanAnyPath) {
  const ScratchDir scratch;
  Dir level = scratch.make_subdirs("deep");
  for (int depth = 0; depth < 2500; ++depth) level = level.make_subdirs("dd");
  level.make_subdirs("locked", 0);
  scratch.remove("deep");
  EXPECT_TRUE(scratch.list().empty());
}

TEST(Processes, CaptureGivesBothStreamsAndTheStatus) {
  const Captured result = capture(
      {.argv = {"/bin/sh", "-c", "cat; echo $A >&2; exit 3"}, .environment = {"A=b"}}, "in");
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.output, "in");
  EXPECT_EQ(result.errors, "b\n");
  EXPECT_THROW(capture({.argv = {"/bin/sh", "-c", "yes"}}, "", 1000), Error);
  EXPECT_THROW(capture({.argv = {"/bin/sleep", "100"}}, "", 1000, 10), Error);
}

TEST(Messages, CarryDescriptorsAndErrors) {
  using pen::Message;
  auto [one, other] = pen::Channel::make_pair();
  Pipe pipe = make_pipe();
  Message sent{Message::Type::built, 7, "text"};
  sent.fds.push_back(std::move(pipe.write));
  one.send(sent);
  const Message got = other.expect(Message::Type::built);
  EXPECT_EQ(got.value, 7);
  EXPECT_EQ(got.text, "text");
  write_all(got.fds.at(0).get(), "x", "a pipe");
  EXPECT_TRUE(wait_readable(pipe.read.get(), 0));

  one.send({Message::Type::start});
  EXPECT_THROW(other.expect(Message::Type::built), Error);
  EXPECT_EQ(one.reporting_failure([] { throw Error("cause", "remedy", 0, 127); }), 127);
  try {
    other.receive();
    ADD_FAILURE() << "the failure was not thrown";
  } catch (const Error& error) {
    EXPECT_EQ(describe(error), "cause\nremedy");
    EXPECT_EQ(error.exit_status(), 127);
  }
  one.close();
  EXPECT_FALSE(other.receive());
}

TEST(Words, AreNeverEmpty) {
  EXPECT_EQ(split_words(" a\t\nbc d"), (Strings{"a", "bc", "d"}));
  EXPECT_EQ(split_words(", ,", ", "), Strings{});
}

TEST(DirectoryLock, IsExclusiveUntilItsDescriptorCloses) {
  const test::ScratchDir directory;
  Fd first = directory.lock();
  EXPECT_FALSE(directory.try_lock());
  first.reset();
  EXPECT_TRUE(directory.try_lock());
}

}  // namespace
}  // namespace agentpen::test
