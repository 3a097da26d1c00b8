#pragma once

#include "common/text_file.h"
#include "doctor/setup.h"

namespace sundog::tools::doctor {

// Adds to `setup` what a text says, be it amid prose: the output of nvidia-smi (plain, -q, -L or
// --version), nvcc --version, gcc --version, /proc/driver/nvidia/version, NCCL's version line, and
// the environment reports of PyTorch, vLLM and SGLang.
// Throws if it says nothing, is cut short, or contradicts itself or `setup`.
void read_paste(const TextFile& file, Setup& setup);

}  // namespace sundog::tools::doctor
