#include "api/virtual_gpus/grids/images.h"

#include <fstream>
#include <mutex>
#include <sstream>
#include <vector>

#include "api/virtual_gpus/grids/cubin.h"
#include "api/virtual_gpus/grids/preloaded_kernels.h"
#include "api/virtual_gpus/grids/waiting_kernels.h"
#include "api/virtual_gpus/hooks.h"
#include "base/per_process.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// A module, a library, or the module that a library has in one context.
struct Loaded {
  void* module;
  void* library;
  Context context;
  std::shared_ptr<const Image> image;
};

struct Images {
  std::mutex mutex;
  std::vector<Loaded> loaded;
};

std::shared_ptr<const Image> image_viewing(std::string_view bytes) {
  return std::make_shared<Image>(Image{"", bytes});
}

std::shared_ptr<const Image> image_holding(std::string copy) {
  auto image = std::make_shared<Image>(Image{std::move(copy), {}});
  image->bytes = image->copy;
  return image;
}

// Every call that loads takes the new handle's place first.
int note_loaded(const Real& next, const Arguments& words, std::shared_ptr<const Image> image) {
  void* const handle = *from_word<void**>(words[0]);
  Loaded loaded = contains(next.name(), "Library")
                      ? Loaded{nullptr, handle, nullptr, std::move(image)}
                      : Loaded{handle, nullptr, current_context(), std::move(image)};
  if (loaded.library != nullptr) note_library(handle);
  auto& all = per_process<Images>();
  const std::lock_guard lock(all.mutex);
  all.loaded.push_back(std::move(loaded));
  return kSuccess;
}

template <class Predicate>
void forget_if(Predicate holds) {
  forget_kernels();
  auto& all = per_process<Images>();
  const std::lock_guard lock(all.mutex);
  std::erase_if(all.loaded, holds);
}

// Asking a library may decompress it, so this starts with the latest: PyTorch has loaded hundreds
// before a program's own.
Loaded library_of(const std::vector<Loaded>& all, Kernel function) {
  const auto found = std::find_if(all.rbegin(), all.rend(), [&](const Loaded& each) {
    Kernel kernel = nullptr;
    return each.module == nullptr &&
           real<"cuLibraryGetKernel">(&kernel, each.library, name_of(function)) == kSuccess &&
           function_of(kernel) == function;
  });
  return found != all.rend() ? *found : Loaded{nullptr, nullptr, nullptr, image_viewing("")};
}

}  // namespace

int load_image(const Real& next, Arguments words) {
  require(next.call(words));
  const auto* const start = from_word<const void*>(words[1]);
  const void* const fatbin = fatbin_wrapped_at(start);
  return note_loaded(next, words,
                     fatbin != nullptr ? image_viewing(image_at(fatbin))
                                       : image_holding(std::string(image_at(start))));
}

int load_image_from_file(const Real& next, Arguments words) {
  require(next.call(words));
  std::ostringstream bytes;
  bytes << std::ifstream(from_word<const char*>(words[1])).rdbuf();
  return note_loaded(next, words, image_holding(std::move(bytes).str()));
}

int unload_image(const Real& next, void* handle) {
  forget_preloaded(handle);
  forget_if([&](const Loaded& loaded) {
    return handle != nullptr && (loaded.module == handle || loaded.library == handle);
  });
  return next(handle);
}

std::shared_ptr<const Image> image_of(Module module, Kernel function) {
  // Finding a call takes the loader's lock, which a constructor that loads a module holds.
  real<"cuLibraryGetKernel">.function();
  Context context = current_context();
  auto& all = per_process<Images>();
  const std::lock_guard lock(all.mutex);
  const auto known = std::ranges::find(all.loaded, module, &Loaded::module);
  if (known != all.loaded.end()) return known->image;
  const Loaded library = library_of(all.loaded, function);
  all.loaded.push_back({module, library.library, context, image_viewing(library.image->bytes)});
  return all.loaded.back().image;
}

void forget_modules_in(Context context) {
  forget_preloaded(nullptr);
  forget_if([&](const Loaded& loaded) { return context != nullptr && loaded.context == context; });
}

}  // namespace sundog::virtual_gpus
