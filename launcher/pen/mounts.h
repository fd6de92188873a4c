// Building the pen's file system, by descriptor.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "launcher/policy/plan.h"

namespace agentpen::pen {

// Applies the steps to a new root and pivots into it. Nothing of the host's tree remains but what
// they mounted. Each tmpfs holds at most `tmpfs_bytes`.
// `join_network` is called before the pivot, and before a sysfs is mounted, which shows a network.
void build_root(
    const std::vector<Step>& steps, std::uint64_t tmpfs_bytes,
    const std::function<void()>& join_network = [] {});

// Mounts pins, masks and binds in a root that build_root made. Sources are taken from the current
// mount namespace, and `enter` then moves this process into the pen's.
void apply_in_place(const std::vector<Mount>& mounts, const std::function<void()>& enter);

}  // namespace agentpen::pen
