// Launchers and networks.

#include <dlfcn.h>

#include "base/settings.h"
#include "doctor/checks.h"
#include "doctor/loader.h"
#include "doctor/text.h"
#include "process/program.h"

namespace sundog::tools::doctor {
namespace {

namespace fs = std::filesystem;

// A library that Sundog opens at run time, and so finds by the loader's path alone.
std::optional<fs::path> loadable(Machine& machine, const std::string& soname) {
  const Places places = loader_order(machine, soname);
  return places.empty() ? std::nullopt : std::optional(places[0].file);
}

void check_pmix(Finding& finding, Machine& machine, std::string_view launcher) {
  if (!SUNDOG_HAS_PMIX) {
    finding.warn(fmt::format("{} speaks PMIx, but this Sundog was built without it", launcher),
                 "install libpmix-dev and build Sundog again, or use `sundog run`");
  } else if (const std::optional<fs::path> library = loadable(machine, "libpmix.so.2")) {
    finding.ok(fmt::format("{} starts Sundog's programs through {}", launcher, library->string()));
  } else {
    finding.warn(
        fmt::format("{} speaks PMIx, but no libpmix.so.2 is on the loader's path", launcher),
        "install libpmix2, or put the launcher's lib folder in LD_LIBRARY_PATH");
  }
}

std::string first_line(std::string_view text) { return split(trimmed(text), '\n').front(); }

// Without a file, srun would search the network for a controller, even to print its version.
std::optional<fs::path> slurm_configuration(const fs::path& srun) {
  if (const auto named = environment("SLURM_CONF")) {
    return is_file(*named) ? std::optional<fs::path>(*named) : std::nullopt;
  }
  for (const fs::path& folder :
       {fs::path("/etc/slurm"), fs::path("/etc/slurm-llnl"), fs::path("/run/slurm/conf"),
        fs::canonical(srun).parent_path().parent_path() / "etc"}) {
    if (is_file(folder / "slurm.conf")) return folder / "slurm.conf";
  }
  return std::nullopt;
}

std::string default_mpi_of(const fs::path& configuration) {
  std::string type = "none";
  for (const std::string& line : split(lowered(contents(configuration)), '\n')) {
    const Words words = words_of(after(line, "=").value_or(""));
    if (trimmed(line).starts_with("mpidefault") && !words.empty()) type = words[0];
  }
  return std::string(environment("SLURM_MPI_TYPE").value_or(type));
}

}  // namespace

Finding check_mpi(Machine& machine) {
  std::optional<fs::path> launcher = find_executable("mpirun");
  if (!launcher) launcher = find_executable("mpiexec");
  if (!launcher) return skipped("no mpirun, and `sundog run` needs none");
  const Words query{*launcher, "--version"};
  if (!machine.ask(query).succeeded()) {
    return Finding().warn(machine.failure_of(query), "install MPI again, or use `sundog run`");
  }
  const std::string& banner = machine.ask(query).out;
  const bool is_open_mpi = contains(banner, "Open MPI") || contains(banner, "OpenRTE");
  std::string name = first_line(banner);
  if (is_open_mpi) name = fmt::format("Open MPI {}", after(banner, ")").value_or(""));
  if (contains(banner, "HYDRA"))
    name = fmt::format("MPICH {}", after(banner, "Version:").value_or(""));
  Finding finding;
  finding.ok(fmt::format("{}: {}", name, launcher->string()));
  if (is_open_mpi) check_pmix(finding, machine, "it");

  if (const std::optional<fs::path> wrapper = find_executable("mpicc")) {
    const ProbeResult& reply = machine.ask({*wrapper, "--showme:version"});
    // Even without its data files, Open MPI's wrapper names their folder.
    const bool wraps_open_mpi = contains(reply.out, "Open MPI") || contains(reply.err, "openmpi");
    if (!reply.timed_out && wraps_open_mpi != is_open_mpi) {
      finding.warn(
          fmt::format("{} is of another MPI, so each process of its programs would be rank 0 of 1",
                      wrapper->string()),
          "put one MPI's bin folder first in PATH, or run `sudo update-alternatives --config mpi`, "
          "and the same for mpirun");
    }
  }
  if (is_open_mpi && !machine.gpus().empty()) {
    const std::string& parameters = machine
                                        .ask({launcher->parent_path() / "ompi_info", "--parsable",
                                              "--param", "opal", "base", "--level", "9"})
                                        .out;
    if (const auto value = after(parameters, "opal_built_with_cuda_support:value:")) {
      finding.note(
          fmt::format("it was built {} support for GPU buffers, which Sundog does not need",
                      *value == "true" ? "with" : "without"));
    }
  }
  return finding;
}

Finding check_slurm(Machine& machine) {
  const std::optional<fs::path> srun = find_executable("srun");
  if (!srun) return skipped("no srun");
  const std::optional<fs::path> configuration = slurm_configuration(*srun);
  if (!configuration)
    return skipped(srun->string() + " has no slurm.conf here; SLURM_CONF can name one");
  const Words version{*srun, "--version"};
  const Words list{*srun, "--mpi=list"};
  for (const Words& query : {version, list}) {
    if (machine.ask(query).succeeded()) continue;
    return Finding().warn(machine.failure_of(query), "check " + configuration->string());
  }
  Finding finding;
  finding.ok(fmt::format("{}: {}", first_line(machine.ask(version).out), srun->string()));
  const std::string types = machine.ask(list).out + machine.ask(list).err;
  const std::string type = default_mpi_of(*configuration);
  if (type.starts_with("pmix")) {
    check_pmix(finding, machine, "srun");
  } else if (type == "pmi2") {
    finding.ok("srun starts Sundog's programs through PMI");
  } else if (contains(types, "pmi2") || contains(types, "pmix")) {
    finding.warn(
        fmt::format("srun's default is --mpi={}, under which PEs cannot find each other", type),
        fmt::format("export SLURM_MPI_TYPE={}", contains(types, "pmi2") ? "pmi2" : "pmix"));
  } else {
    finding.warn("srun has neither pmi2 nor pmix",
                 "start jobs with `sundog run` or mpirun inside an allocation");
  }
  return finding;
}

Finding check_ucx(Machine& machine) {
  const std::optional<fs::path> file = loadable(machine, "libucp.so.0");
  if (!file) return skipped("no libucp.so.0, which only RDMA needs");
  const ProbeResult answer = machine.ask([&]() -> std::string {
    void* library = dlopen(fs::absolute(*file).c_str(), RTLD_LAZY);
    void* get = library == nullptr ? nullptr : dlsym(library, "ucp_get_version_string");
    if (get == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<const char* (*)()>(get)();
  });
  if (answer.succeeded())
    return Finding().ok(fmt::format("UCX {} in {}", answer.out, file->string()));
  return Finding().warn(
      fmt::format("loading {} {}", file->string(), Machine::failure_of(answer, machine.patience())),
      "install UCX (libucx0) again");
}

Finding check_rdma(Machine& machine) {
  Finding finding;
  bool any_is_active = false;
  for (const fs::path& device : entries_of("/sys/class/infiniband")) {
    for (const fs::path& port : entries_of(device / "ports")) {
      const auto value = [&](const char* name) { return first_line(contents(port / name)); };
      const std::string state = lowered(after(value("state"), ":").value_or("unknown"));
      any_is_active |= state == "active";
      finding.ok(fmt::format("{}:{} is {}: {}, {}", device.filename().string(),
                             port.filename().string(), state, value("link_layer"), value("rate")));
    }
  }
  if (finding.found.empty())
    return skipped("no RDMA device, so traffic between machines goes by TCP");
  if (!any_is_active) {
    finding.warn("no port is active",
                 "check the cables, and on InfiniBand that a subnet manager (opensm) runs");
  }
  if (entries_of("/dev/infiniband").empty()) {
    finding.warn("/dev/infiniband is empty, so no program can open them",
                 "run `sudo modprobe ib_uverbs`; start a container with --device /dev/infiniband");
  }
  if (!machine.gpus().empty()) {
    const bool has_module =
        is_folder("/sys/module/nvidia_peermem") || is_folder("/sys/module/nv_peer_mem");
    finding.note(machine.gpus()[0].has_rdma == 0 ? "GPU 0 does not support GPUDirect RDMA"
                 : has_module
                     ? "GPUDirect RDMA has its kernel module"
                     : "nvidia_peermem is not loaded, so GPUDirect RDMA works only by dma-buf");
  }
  return finding;
}

}  // namespace sundog::tools::doctor
