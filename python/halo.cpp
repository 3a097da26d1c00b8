// The extension behind sundog.Halo: it takes arrays by DLPack, and calls the C API.
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <span>
#include <stdexcept>

#include "nvshmem.h"
#include "sundog.h"

namespace nb = nanobind;

namespace {

// The library is opened by its path and not linked, since PyTorch brings NVIDIA's under the same
// name.
void* library = nullptr;
#define SUNDOG_FUNCTION(name)                                                                 \
  [] {                                                                                        \
    static auto* const function = reinterpret_cast<decltype(&(name))>(dlsym(library, #name)); \
    return function;                                                                          \
  }()

void start(const std::string& path) {
  library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw nb::import_error(dlerror());
  SUNDOG_FUNCTION(nvshmem_init)();
}

struct HaloError : std::runtime_error {
  using runtime_error::runtime_error;
};

// A call may wait for other PEs, so Python's other threads run meanwhile.
template <class Function, class... Args>
void call(Function function, Args... args) {
  const nb::gil_scoped_release released;
  if (function(args...) != 0) throw HaloError(SUNDOG_FUNCTION(sundog_halo_error)());
}

struct Axis {
  std::int64_t cells;
  std::array<int, 2> width;
  bool is_periodic;
  int pes;
  std::vector<std::int64_t> blocks;
};

using Stream = std::optional<std::uintptr_t>;

class Plan {
 public:
  Plan(int team, const std::vector<Axis>& axes, bool has_corners, std::size_t itemsize, int fields,
       bool is_on_gpu)
      : team_(team) {
    config_.dims = static_cast<int>(axes.size());
    for (int i = 0; i < std::min(config_.dims, 3); i++) {
      config_.cells[i] = axes[i].cells;
      std::ranges::copy(axes[i].width, config_.width[i]);
      config_.periodic[i] = axes[i].is_periodic ? 1 : 0;
      config_.pes[i] =
          axes[i].blocks.empty() ? axes[i].pes : static_cast<int>(axes[i].blocks.size());
      config_.blocks[i] = axes[i].blocks.empty() ? nullptr : axes[i].blocks.data();
    }
    config_.corners = has_corners ? 1 : 0;
    config_.element_bytes = itemsize;
    config_.fields = fields != 0 ? fields : 1;
    config_.memory = is_on_gpu ? SUNDOG_HALO_GPU : SUNDOG_HALO_HOST;
    config_.returns_errors = 1;
    call(SUNDOG_FUNCTION(sundog_halo_create), team, &config_, &halo_);
  }

  template <auto Member>
  auto per_axis() const {
    return std::vector(halo_.*Member, halo_.*Member + halo_.dims);
  }

  int rank() const { return SUNDOG_FUNCTION(nvshmem_team_my_pe)(team_); }

  int neighbour(std::vector<int> offset) const {
    if (std::ssize(offset) != halo_.dims)
      refuse("the offset is {}; pass one step for each of {} axes", offset, halo_.dims);
    int rank = -1;
    call(SUNDOG_FUNCTION(sundog_halo_neighbour), &halo_, offset.data(), &rank);
    return rank;
  }

  void begin(const std::vector<nb::object>& fields, Stream stream, bool also_ends) {
    if (std::ssize(fields) != config_.fields) {
      refuse("the plan is for {} fields, and got {}; pass that many, or set `fields`",
             config_.fields, fields.size());
    }
    std::vector<nb::ndarray<>> arrays;
    std::vector<void*> addresses;
    addresses.reserve(fields.size());
    for (const nb::object& field : fields)
      addresses.push_back(arrays.emplace_back(checked(field, arrays.size())).data());
    if (stream) {
      call(also_ends ? SUNDOG_FUNCTION(sundog_halo_exchange_on_stream)
                     : SUNDOG_FUNCTION(sundog_halo_begin_on_stream),
           &halo_, addresses.data(), reinterpret_cast<cudaStream_t>(*stream));
    } else {
      call(also_ends ? SUNDOG_FUNCTION(sundog_halo_exchange) : SUNDOG_FUNCTION(sundog_halo_begin),
           &halo_, addresses.data());
    }
    if (!also_ends) in_flight_ = std::move(arrays);
  }

  void end(Stream stream) {
    stream ? call(SUNDOG_FUNCTION(sundog_halo_end_on_stream), &halo_,
                  reinterpret_cast<cudaStream_t>(*stream))
           : call(SUNDOG_FUNCTION(sundog_halo_end), &halo_);
    in_flight_.clear();
  }

  double sum(double value) const {
    call(SUNDOG_FUNCTION(sundog_halo_sum), &halo_, &value);
    return value;
  }

  double max(double value) const {
    call(SUNDOG_FUNCTION(sundog_halo_max), &halo_, &value);
    return value;
  }

  void destroy() const { call(SUNDOG_FUNCTION(sundog_halo_destroy), &halo_); }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    throw HaloError(fmt::format("PE {}: {}", SUNDOG_FUNCTION(nvshmem_my_pe)(),
                                fmt::format(format, std::forward<Args>(args)...)));
  }

  // A converted copy would take the ghost cells in place of the field.
  nb::ndarray<> checked(const nb::object& field, std::size_t index) const {
    nb::ndarray<> array;
    if (!nb::try_cast(field, array, /*convert=*/false)) {
      refuse("field {} is no array that can be written; pass one of NumPy, CuPy or PyTorch", index);
    }
    const std::span shape(array.shape_ptr(), array.ndim());
    if (!std::ranges::equal(shape, per_axis<&sundog_halo_t::shape>())) {
      refuse(
          "field {} has the shape {}, but this PE's block with its ghost cells has {}; allocate "
          "the plan's `shape`",
          index, shape, per_axis<&sundog_halo_t::shape>());
    }
    if (array.itemsize() != config_.element_bytes) {
      refuse("field {} has elements of {} bytes, and the plan of {}; make it with itemsize={}",
             index, array.itemsize(), config_.element_bytes, array.itemsize());
    }
    for (std::int64_t axis = halo_.dims - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
      if (shape[axis] == 1 || array.stride(axis) == stride) continue;
      refuse("field {} has the strides {}; pass an array that is contiguous in C's order", index,
             std::span(array.stride_ptr(), array.ndim()));
    }
    const bool is_for_gpu = config_.memory == SUNDOG_HALO_GPU;
    if (array.device_type() == (is_for_gpu ? nb::device::cpu::value : nb::device::cuda::value)) {
      refuse(
          "field {0} is on the device \"{1}\", and the plan is not; move it, or make the plan with "
          "device=\"{1}\"",
          index, is_for_gpu ? "cpu" : "cuda");
    }
    return array;
  }

  int team_;
  sundog_halo_config_t config_{};
  sundog_halo_t halo_{};
  std::vector<nb::ndarray<>> in_flight_;  // which the end still writes
};

}  // namespace

NB_MODULE(_halo, module) {  // NOLINT: nanobind's own code
  const nb::exception<HaloError> error(module, "HaloError", PyExc_ValueError);
  module.def("start", start, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<Axis>(module, "Axis")
      .def(nb::init<std::int64_t, std::array<int, 2>, bool, int, std::vector<std::int64_t>>());
  nb::class_<Plan>(module, "Plan")
      .def(nb::init<int, const std::vector<Axis>&, bool, std::size_t, int, bool>())
      .def("pes", &Plan::per_axis<&sundog_halo_t::pes>)
      .def("coordinates", &Plan::per_axis<&sundog_halo_t::coordinates>)
      .def("first", &Plan::per_axis<&sundog_halo_t::first>)
      .def("cells", &Plan::per_axis<&sundog_halo_t::cells>)
      .def("shape", &Plan::per_axis<&sundog_halo_t::shape>)
      .def("rank", &Plan::rank)
      .def("neighbour", &Plan::neighbour)
      .def("begin", &Plan::begin, nb::arg("fields"), nb::arg("stream").none(), nb::arg("also_ends"))
      .def("end", &Plan::end, nb::arg("stream").none())
      .def("sum", &Plan::sum)
      .def("max", &Plan::max)
      .def("destroy", &Plan::destroy);
}
