#include "net/ucx/worker.h"

#include "base/descriptor.h"

namespace sundog::ucx {
namespace {

constexpr unsigned kMessageId = 0;

ucp_request_param_t request_for(Worker::Task& task, bool is_on_gpu) {
  ucp_request_param_t params{};
  params.op_attr_mask =
      UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
  params.user_data = &task;
  params.memory_type = is_on_gpu ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
  return params;
}

ucs_status_t take_message(void* listener, const void* header, std::size_t header_bytes, void* data,
                          std::size_t bytes, const ucp_am_recv_param_t* params) {
  const bool is_remote = (params->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0;
  const bool is_taken = static_cast<Worker::Listener*>(listener)->on_message(
      {static_cast<const char*>(header), header_bytes},
      {static_cast<char*>(data), bytes, is_remote});
  return is_remote && is_taken ? UCS_INPROGRESS : UCS_OK;
}

}  // namespace

Worker::Worker(const Network::Options& options, Listener& listener)
    : context_(Context::of(options)), listener_(listener) {
  ucp_worker_params_t params{};
  params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  check(ucp_.worker_create(context_.handle, &params, &worker_), "make a UCX worker");

  ucp_am_handler_param_t handler{};
  handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                       UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
  handler.id = kMessageId;
  handler.flags = UCP_AM_FLAG_WHOLE_MSG;
  handler.cb = take_message;
  handler.arg = &listener;
  ucs_status_t status = ucp_.worker_set_am_recv_handler(worker_, &handler);
  if (status == UCS_OK) status = ucp_.worker_get_efd(worker_, &descriptor_);
  if (status != UCS_OK) ucp_.worker_destroy(worker_);
  check(status, "set up a UCX worker");
}

Worker::~Worker() {
  const LogCapture log_capture;
  for (void* request : closings_) ucp_.request_free(request);
  ucp_.worker_destroy(worker_);
}

std::string Worker::address() const {
  ucp_address_t* address = nullptr;
  std::size_t bytes = 0;
  check(ucp_.worker_get_address(worker_, &address, &bytes), "get UCX's address");
  std::string copy(reinterpret_cast<const char*>(address), bytes);
  ucp_.worker_release_address(worker_, address);
  return copy;
}

void Worker::connect(Connection& connection, const std::string& address) {
  if (address.empty()) return listener_.on_broken(connection.pe, "it gave no address");
  reserve_standard_descriptors();  // the program may have closed one since its start-up
  connection.worker = this;
  ucp_ep_params_t params{};
  params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER;
  params.address = reinterpret_cast<const ucp_address_t*>(address.data());
  params.err_mode = context_.sees_deaths ? UCP_ERR_HANDLING_MODE_PEER : UCP_ERR_HANDLING_MODE_NONE;
  params.err_handler.arg = &connection;
  params.err_handler.cb = [](void* argument, ucp_ep_h /*endpoint*/, ucs_status_t status) {
    const auto& broken = *static_cast<Connection*>(argument);
    broken.worker->listener_.on_broken(broken.pe, broken.worker->ucp_.explain(status));
  };
  const ucs_status_t status = ucp_.ep_create(worker_, &params, &connection.endpoint);
  if (status == UCS_OK) return;
  connection.endpoint = nullptr;
  listener_.on_broken(connection.pe, ucp_.explain(status));
}

void Worker::close(Connection& connection) {
  if (connection.endpoint == nullptr) return;
  ucp_request_param_t params{};
  params.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
  params.flags = context_.sees_deaths ? UCP_EP_CLOSE_FLAG_FORCE : 0;
  void* request = ucp_.ep_close_nbx(std::exchange(connection.endpoint, nullptr), &params);
  if (UCS_PTR_IS_PTR(request)) closings_.push_back(request);
}

void Worker::flush() {
  const ucp_request_param_t params{};
  void* request = ucp_.worker_flush_nbx(worker_, &params);
  if (UCS_PTR_IS_PTR(request)) closings_.push_back(request);
}

void Worker::send(const Connection& connection, const Header& header, const void* data,
                  std::size_t bytes, bool is_on_gpu, Task& task) {
  task = {this, connection.pe};
  if (connection.endpoint == nullptr) return listener_.on_done(task, false);
  ucp_request_param_t params = request_for(task, is_on_gpu);
  params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  // UCX's shortest path does not look at the kind of memory.
  if (is_on_gpu) params.flags = UCP_AM_SEND_FLAG_RNDV;
  if (!context_.has_rendezvous || bytes == 0) params.flags = UCP_AM_SEND_FLAG_EAGER;
  params.cb.send = [](void* request, ucs_status_t status, void* argument) {
    Task& sent = *static_cast<Task*>(argument);
    sent.worker->ucp_.request_free(request);
    sent.worker->finish(sent, status);
  };
  // UCX packs a list, whereas it hands the kernel a short buffer and its headers piece by piece.
  if (!context_.has_rendezvous && bytes < kTcpPackedBytes) {
    task.list = {const_cast<void*>(data), bytes};
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    params.datatype = ucp_dt_make_iov();
    data = &task.list;
    bytes = 1;
  }
  void* request = ucp_.am_send_nbx(connection.endpoint, kMessageId, &header, header.own_bytes(),
                                   data, bytes, &params);
  if (!UCS_PTR_IS_PTR(request)) finish(task, UCS_PTR_STATUS(request));
}

void Worker::fetch(const Payload& remote, void* dest, bool is_on_gpu, Task& task) {
  task.worker = this;
  ucp_request_param_t params = request_for(task, is_on_gpu);
  params.cb.recv_am = [](void* request, ucs_status_t status, std::size_t /*bytes*/,
                         void* argument) {
    Task& fetched = *static_cast<Task*>(argument);
    fetched.worker->ucp_.request_free(request);
    fetched.worker->finish(fetched, status);
  };
  void* request = ucp_.am_recv_data_nbx(worker_, remote.data, dest, remote.bytes, &params);
  if (!UCS_PTR_IS_PTR(request)) finish(task, UCS_PTR_STATUS(request));
}

void Worker::decline(const Payload& remote) { ucp_.am_data_release(worker_, remote.data); }

void Worker::finish(Task& task, ucs_status_t status) {
  if (status != UCS_OK) listener_.on_broken(task.pe, ucp_.explain(status));
  listener_.on_done(task, status == UCS_OK);
}

bool Worker::progress() {
  const bool had_work = ucp_.worker_progress(worker_) != 0;
  std::erase_if(closings_, [&](void* request) {
    if (ucp_.request_check_status(request) == UCS_INPROGRESS) return false;
    ucp_.request_free(request);
    return true;
  });
  return had_work;
}

}  // namespace sundog::ucx
