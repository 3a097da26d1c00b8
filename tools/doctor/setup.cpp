#include "doctor/setup.h"

#include <fnmatch.h>

#include <algorithm>

#include "doctor/tables.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {

std::optional<Architecture> Architecture::parse(std::string_view text) {
  std::string name = lowered(text);
  std::string_view rest = name;
  for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
    if (rest.starts_with(prefix)) rest.remove_prefix(prefix.size());
  }
  if (const std::optional<Version> number = Version::leading(rest)) {
    const int sm = number->size() == 1 ? (*number)[0] : (*number)[0] * 10 + (*number)[1];
    rest.remove_prefix(number->text().size());
    const bool is_suffix = rest.empty() || rest == "a" || rest == "f";
    if (number->size() > 2 || (*number)[1] > 9 || sm < 20 || sm > 999 || !is_suffix) return {};
    return Architecture{sm, std::string(rest)};
  }
  std::ranges::replace(name, '-', ' ');
  name = " " + name + " ";
  for (const Model& model : kModels) {
    if (fnmatch(model.pattern, name.c_str(), 0) == 0) return Architecture{model.sm};
  }
  return std::nullopt;
}

std::optional<Build> Build::leading(std::optional<std::string_view> text) {
  const std::optional<Version> version = Version::leading(text);
  if (!version) return std::nullopt;
  const std::string_view word = text->substr(0, text->find(' '));
  const std::optional<Version> cuda = Version::leading(after(word, "+cuda"));
  return Build{*version, cuda && cuda->size() >= 2 ? cuda : std::nullopt};
}

std::vector<NamedGpu> Setup::gpus() const {
  std::vector<NamedGpu> longest;
  for (const auto& [form, list] : gpu_lists) {
    if (list.size() <= longest.size()) continue;
    longest.clear();
    for (const auto& [key, gpu] : list) longest.push_back(gpu);
  }
  return longest;
}

}  // namespace sundog::tools::doctor
