#include "launcher/policy/plan.h"

#include <algorithm>

#include "launcher/base/path.h"

namespace agentpen {
namespace {

using Kind = Mount::Kind;

// Orders "/" before every other byte, so that a directory's steps follow it without a gap.
bool comes_before(const Mount* left, const Mount* right) {
  return std::ranges::lexicographical_compare(left->target, right->target, [](char a, char b) {
    return (a == '/' ? 0 : static_cast<unsigned char>(a)) <
           (b == '/' ? 0 : static_cast<unsigned char>(b));
  });
}

Step::Ground ground_in(const Mount* outer) {
  if (outer == nullptr || outer->kind == Kind::tmpfs || outer->kind == Kind::mask) {
    return Step::Ground::tmpfs;
  }
  return outer->kind == Kind::state ? Step::Ground::state : Step::Ground::host;
}

// Below a mask only what the user named remains.
bool survives_mask(const Mount& mount) { return mount.kind == Kind::overlay || mount.is_named(); }

bool is_needed(const Mount& mount, const Mount* outer) {
  if (outer != nullptr && outer->kind == Kind::mask) return survives_mask(mount);
  const bool already_there = mount.kind == Kind::directory || mount.kind == Kind::symlink;
  return !already_there || ground_in(outer) != Step::Ground::host;
}

void add_rules(const Mount& mount, std::vector<PathRule>& rules) {
  // A read-only mount of /dev/null can still be written; the mount only guards its mode.
  const bool device = mount.kind == Kind::bind && mount.origin.kind == Origin::Kind::automatic &&
                      path_parent(mount.target) == "/dev";
  if (device || (mount.access == Access::writable && mount.kind != Kind::pin)) {
    rules.push_back({mount.target, PathRule::Right::write});
  }
  // A right holds for every mount below it too, so the pen's home must not have this one. The pen
  // needs none for the sockets that it binds itself.
  if (mount.is_named()) rules.push_back({mount.target, PathRule::Right::connect});
}

}  // namespace

FilePlan plan_files(const Policy& policy) {
  std::vector<const Mount*> ordered;
  ordered.reserve(policy.mounts.size());
  for (const Mount& mount : policy.mounts) ordered.push_back(&mount);
  std::ranges::sort(ordered, comes_before);

  FilePlan plan;
  std::vector<const Mount*> around;
  std::string_view link;
  for (const Mount* mount : ordered) {
    while (!around.empty() && !is_within(mount->target, around.back()->target)) around.pop_back();
    const Mount* outer = around.empty() ? nullptr : around.back();
    if (!is_needed(*mount, outer)) continue;
    // A step below one of the host's symlinks needs a directory there, which takes the link's
    // place.
    if (is_within(mount->target, link)) plan.steps.pop_back();
    link = mount->kind == Kind::symlink ? std::string_view(mount->target) : std::string_view();
    plan.steps.push_back({*mount, ground_in(outer)});
    add_rules(*mount, plan.rules);
    if (mount->kind != Kind::directory && mount->kind != Kind::symlink &&
        mount->kind != Kind::pin) {
      around.push_back(mount);
    }
  }
  return plan;
}

Strings pen_environment(const Policy& policy) {
  Strings environment;
  for (const auto& [name, variable] : policy.environment) {
    environment.push_back(name + '=' + variable.value.value_or(policy.user.variable(name)));
  }
  return environment;
}

}  // namespace agentpen
