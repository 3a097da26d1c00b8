#include "doctor/machine.h"

#include <sys/wait.h>

#include <cstring>

#include "base/settings.h"
#include "doctor/paste.h"
#include "doctor/text.h"
#include "process/family.h"
#include "process/program.h"

namespace sundog::tools::doctor {

namespace fs = std::filesystem;

Machine::~Machine() {
  lifeline_ = {};
  if (janitor_ > 0) waitpid(janitor_, nullptr, 0);
}

const ProbeResult& Machine::ask(const Words& command) {
  if (!answers_.contains(command)) answers_[command] = probe(command, patience_);
  return answers_[command];
}

ProbeResult Machine::ask(const std::function<std::string()>& question) const {
  return probe(question, patience_);
}

std::string Machine::failure_of(const Words& command) {
  return fmt::format("`{}` {}", quote(command), failure_of(ask(command), patience_));
}

std::string Machine::failure_of(const ProbeResult& result, std::chrono::milliseconds limit) {
  constexpr std::size_t kLongestQuote = 400;
  if (result.timed_out) {
    return fmt::format("timed out after {:g} s", std::chrono::duration<double>(limit).count());
  }
  // A compiler's first error says most, and otherwise the first line does.
  const Words lines = split(trimmed(result.err.empty() ? result.out : result.err), '\n');
  const auto error = std::ranges::find_if(
      lines, [](const std::string& line) { return contains(lowered(line), "error"); });
  const std::string said = (error == lines.end() ? lines.front() : *error).substr(0, kLongestQuote);
  return fmt::format("ended with status {}{}{}", result.status, said.empty() ? "" : ": ", said);
}

Setup Machine::versions_from(const Words& command) {
  Setup setup;
  // nvidia-smi ends with the names of processes, which may be any bytes.
  const std::string& out = ask(command).out;
  const std::string text = out.substr(0, out.find("| Processes:")) + "\n" + ask(command).err;
  read_paste(TextFile(quote(command), text), setup);
  return setup;
}

const fs::path& Machine::scratch() {
  if (!scratch_.empty()) return scratch_;
  const fs::path parent = environment("TMPDIR").value_or("/tmp");
  std::string folder = fs::absolute(parent) / "sundog-doctor-XXXXXX";
  Pipe pipe;
  if (mkdtemp(folder.data()) == nullptr) {
    fail_errno(fmt::format("create a folder in {} (see TMPDIR)", parent.string()));
  }
  janitor_ = start_keeper("doctor-janitor", [&] {
    pipe.writer = {};
    char ignored = 0;
    check_errno(read(pipe.reader.get(), &ignored, 1), "wait for the end");
    fs::remove_all(folder);
    return 0;
  });
  lifeline_ = std::move(pipe.writer);
  setenv("TMPDIR", folder.c_str(), 1);
  return scratch_ = folder;
}

const ProbeResult& Machine::cuda_probe() {
  if (cuda_probe_) return *cuda_probe_;
  cuda_probe_ = ask([] {
    const CudaAnswer answer = ask_cuda();
    return std::string(reinterpret_cast<const char*>(&answer), sizeof answer);
  });
  if (cuda_probe_->out.size() == sizeof cuda_)
    std::memcpy(&cuda_, cuda_probe_->out.data(), sizeof cuda_);
  cuda_probe_->out.clear();
  return *cuda_probe_;
}

const CudaAnswer& Machine::cuda() {
  cuda_probe();
  return cuda_;
}

const Setup& Machine::hardware() {
  if (hardware_) return *hardware_;
  Setup& setup = hardware_.emplace();
  if (const std::optional<fs::path> smi = find_driver_program("nvidia-smi")) {
    try {
      setup = versions_from({*smi});
    } catch (const Error& error) {
      smi_trouble_ = ask({*smi}).succeeded() ? error.what() : failure_of({*smi});
    }
  }
  if (const std::string module = contents("/proc/driver/nvidia/version");
      !setup.driver.version && contains(module, "NVRM version")) {
    try {
      read_paste(TextFile("/proc/driver/nvidia/version", module), setup);
    } catch (const Error&) {
      // The CUDA driver may yet tell enough.
    }
  }
  // Programs get this libcuda, which may be a forward-compatibility one. A stub's word is void.
  if (cuda().version_code > 0 && (cuda().error == 0 || cuda().error == CudaAnswer::kNoDevice)) {
    setup.driver.ceiling = cuda_version_from_code(cuda().version_code);
  }
  if (!gpus().empty()) setup.architectures.clear();  // those were known only by name
  for (const CudaAnswer::Gpu& gpu : gpus())
    setup.architectures.insert({gpu.major * 10 + gpu.minor});
  return setup;
}

const std::string& Machine::smi_trouble() {
  hardware();
  return smi_trouble_;
}

std::optional<Toolkit> Machine::toolkit() {
  try {
    const std::optional<Toolkit> found = Toolkit::find();
    return found && !found->is_for_cpu() ? found : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // the toolkit's own check says why
  }
}

std::optional<Version> Machine::toolkit_version() {
  try {
    const std::optional<Toolkit> found = toolkit();
    return found ? versions_from({found->nvcc(), "--version"}).cuda : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Words> Machine::python_query() const {
  for (const char* name : {"python3", "python"}) {
    if (find_executable(name))
      return Words{name, "-c", R"(import sys; print("\n".join(sys.path)))"};
  }
  return std::nullopt;
}

std::vector<fs::path> Machine::python_path() {
  std::vector<fs::path> folders;
  const std::optional<Words> query = python_query();
  if (!query || !ask(*query).succeeded()) return folders;
  for (const std::string& line : split(ask(*query).out, '\n')) {
    if (is_folder(line)) folders.emplace_back(line);
  }
  return folders;
}

std::optional<fs::path> find_driver_program(const std::string& name) {
  if (std::optional<fs::path> file = find_executable(name)) return file;
  return find_executable(fs::path(kMountedDriver) / "bin" / name);
}

}  // namespace sundog::tools::doctor
