// Building the pen's file system, by descriptor.
#pragma once

#include <cstdint>
#include <vector>

#include "launcher/policy/plan.h"

namespace agentpen::pen {

// Applies the steps to a new root and pivots into it. Nothing of the host's tree remains but what
// they mounted. Each tmpfs holds at most `tmpfs_bytes`.
void build_root(const std::vector<Step>& steps, std::uint64_t tmpfs_bytes);

// Applies pins and masks to the current root, which build_root made.
void apply_in_place(const std::vector<Mount>& mounts);

}  // namespace agentpen::pen
