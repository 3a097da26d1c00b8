#include "net/ucx/worker.h"

#include "base/descriptor.h"
#include "base/detached.h"
#include "base/threads.h"
#include "net/ucx/library.h"

namespace sundog::ucx {
namespace {

using am::Payload;
using am::Worker;

constexpr unsigned kMessageId = 0;

class UcxWorker final : public Worker, private Worker::Rendezvous {
 public:
  UcxWorker(const Network::Options& options, Listener& listener);
  UcxWorker(const UcxWorker&) = delete;
  UcxWorker& operator=(const UcxWorker&) = delete;
  ~UcxWorker() override;

  Worker::Rendezvous* rendezvous() override { return this; }
  std::string address() const override;
  void connect(Connection& connection, const std::string& address) override;
  void close(Connection& connection) override;
  void flush() override;
  bool is_closing() const override { return !closings_.empty(); }
  void send(const Connection& connection, const am::Header& header, const void* data,
            std::size_t bytes, bool is_on_gpu, Task& task) override;
  bool progress() override;
  bool arm() override { return ucp_.worker_arm(worker_) == UCS_OK; }
  int descriptor() const override { return descriptor_; }

 private:
  bool reaches_gpu() const override { return context_.reaches_gpu; }
  void fetch(const Payload& remote, void* dest, bool is_on_gpu, Task& task) override;
  void decline(const Payload& remote) override { ucp_.am_data_release(worker_, remote.data); }

  static UcxWorker& of(const Task& task) { return static_cast<UcxWorker&>(*task.worker); }
  static void on_complete(void* request, ucs_status_t status, void* task);
  void finish(Task& task, ucs_status_t status);

  const Library& ucp_ = Library::get();
  const Context& context_;
  Listener& listener_;
  ucp_worker_h worker_ = nullptr;
  int descriptor_ = -1;
  std::vector<void*> closings_;
};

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

UcxWorker::UcxWorker(const Network::Options& options, Listener& listener)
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

UcxWorker::~UcxWorker() {
  const LogCapture log_capture;
  for (void* request : closings_) ucp_.request_free(request);
  ucp_.worker_destroy(worker_);
}

std::string UcxWorker::address() const {
  ucp_address_t* address = nullptr;
  std::size_t bytes = 0;
  check(ucp_.worker_get_address(worker_, &address, &bytes), "get UCX's address");
  std::string copy(reinterpret_cast<const char*>(address), bytes);
  ucp_.worker_release_address(worker_, address);
  return copy;
}

void UcxWorker::connect(Connection& connection, const std::string& address) {
  const LogCapture log_capture;
  if (address.empty()) return listener_.on_broken(connection.pe, "it gave no address");
  reserve_standard_descriptors();  // the program may have closed one since its start-up
  connection.worker = this;
  ucp_ep_params_t params{};
  params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER;
  params.address = reinterpret_cast<const ucp_address_t*>(address.data());
  params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
  params.err_handler.arg = &connection;
  params.err_handler.cb = [](void* argument, ucp_ep_h /*endpoint*/, ucs_status_t status) {
    const auto& broken = *static_cast<Connection*>(argument);
    of(broken).listener_.on_broken(broken.pe, of(broken).ucp_.explain(status));
  };
  ucp_ep_h endpoint = nullptr;
  const ucs_status_t status = ucp_.ep_create(worker_, &params, &endpoint);
  if (status != UCS_OK) return listener_.on_broken(connection.pe, ucp_.explain(status));
  connection.endpoint = endpoint;
}

void UcxWorker::close(Connection& connection) {
  const LogCapture log_capture;
  if (connection.endpoint == nullptr) return;
  ucp_request_param_t params{};
  params.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
  params.flags = UCP_EP_CLOSE_FLAG_FORCE;
  void* request = ucp_.ep_close_nbx(
      static_cast<ucp_ep_h>(std::exchange(connection.endpoint, nullptr)), &params);
  if (UCS_PTR_IS_PTR(request)) closings_.push_back(request);
}

void UcxWorker::flush() {
  const LogCapture log_capture;
  const ucp_request_param_t params{};
  void* request = ucp_.worker_flush_nbx(worker_, &params);
  if (UCS_PTR_IS_PTR(request)) closings_.push_back(request);
}

void UcxWorker::send(const Connection& connection, const am::Header& header, const void* data,
                     std::size_t bytes, bool is_on_gpu, Task& task) {
  const LogCapture log_capture;
  task = {this, connection.pe};
  if (connection.endpoint == nullptr) return listener_.on_done(task, false);
  ucp_request_param_t params = request_for(task, is_on_gpu);
  params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  // UCX's shortest path does not look at the kind of memory.
  if (is_on_gpu) params.flags = UCP_AM_SEND_FLAG_RNDV;
  if (bytes == 0) params.flags = UCP_AM_SEND_FLAG_EAGER;
  params.cb.send = on_complete;
  void* request = ucp_.am_send_nbx(static_cast<ucp_ep_h>(connection.endpoint), kMessageId, &header,
                                   header.own_bytes(), data, bytes, &params);
  if (!UCS_PTR_IS_PTR(request)) finish(task, UCS_PTR_STATUS(request));
}

void UcxWorker::fetch(const Payload& remote, void* dest, bool is_on_gpu, Task& task) {
  const LogCapture log_capture;
  task.worker = this;
  ucp_request_param_t params = request_for(task, is_on_gpu);
  params.cb.recv_am = [](void* request, ucs_status_t status, std::size_t /*bytes*/,
                         void* argument) { on_complete(request, status, argument); };
  void* request = ucp_.am_recv_data_nbx(worker_, remote.data, dest, remote.bytes, &params);
  if (!UCS_PTR_IS_PTR(request)) finish(task, UCS_PTR_STATUS(request));
}

void UcxWorker::on_complete(void* request, ucs_status_t status, void* task) {
  Task& done = *static_cast<Task*>(task);
  of(done).ucp_.request_free(request);
  of(done).finish(done, status);
}

void UcxWorker::finish(Task& task, ucs_status_t status) {
  if (status != UCS_OK) listener_.on_broken(task.pe, ucp_.explain(status));
  listener_.on_done(task, status == UCS_OK);
}

bool UcxWorker::progress() {
  const LogCapture log_capture;
  const bool had_work = ucp_.worker_progress(worker_) != 0;
  std::erase_if(closings_, [&](void* request) {
    if (ucp_.request_check_status(request) == UCS_INPROGRESS) return false;
    ucp_.request_free(request);
    return true;
  });
  return had_work;
}

}  // namespace

std::unique_ptr<Worker> make_worker(const Network::Options& options, Worker::Listener& listener) {
  const LogCapture log_capture;
  const SignalsBlocked blocked;  // in the thread that UCX starts
  const OwnThreadsNamed mark("async");
  return std::make_unique<UcxWorker>(options, listener);
}

}  // namespace sundog::ucx
