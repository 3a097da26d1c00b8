// Whether versions suit each other. These look at no machine, so they also judge a planned one.
#pragma once

#include "doctor/finding.h"
#include "doctor/setup.h"

namespace sundog::tools::doctor {

Finding judge_named_gpus(const std::vector<NamedGpu>& gpus);
Finding judge_driver(const Driver& driver);
Finding judge_toolkit(const std::optional<Version>& cuda);

// Whether `driver` runs what CUDA `cuda` built. That is called `subject`, and `other_way` is the
// remedy that leaves the driver alone, up to the version: "use CUDA".
Finding judge_driver_for(const Driver& driver, const Version& cuda, const std::string& subject,
                         std::string_view other_way);
Finding judge_driver_toolkit(const Driver& driver, const std::optional<Version>& cuda);
Finding judge_driver_nccl(const Driver& driver, const std::optional<Build>& nccl);
Finding judge_pytorch(const Driver& driver, const std::optional<Version>& cuda);

Finding judge_compiler(const std::optional<Version>& cuda, const std::optional<Version>& gcc);
std::string remedy_for_gcc(int newest);

// `offered` is what the toolkit's nvcc lists, if it could be asked.
Finding judge_architectures(const std::optional<Version>& cuda, const Architectures& wanted,
                            const Architectures& offered = {});

}  // namespace sundog::tools::doctor
