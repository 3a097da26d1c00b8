// The lines "GPU 0: name" of `nvidia-smi -L` and of PyTorch's and vLLM's environment reports, and
// SGLang's "GPU 0,1: name" and "GPU 0,1 Compute Capability: 9.0".
#pragma once

#include <string>
#include <vector>

#include "common/text_file.h"

namespace sundog::tools {

// What a file does not state is empty.
struct ListedGpu {
  std::size_t line;
  std::string number;
  std::string name;
  std::string uuid;
  std::string compute_capability = {};
};

// One for each time that a GPU is listed. The lines must have lost their prefixes.
std::vector<ListedGpu> listed_gpus(const TextFile& file);

}  // namespace sundog::tools
