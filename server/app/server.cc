#include "server/app/server.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <optional>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "base/log.h"
#include "base/status.h"
#include "server/admin/service.h"
#include "server/attach/service.h"
#include "server/builds/service.h"
#include "server/calls/service.h"
#include "server/compare/service.h"
#include "server/export/service.h"
#include "server/fleet/service.h"
#include "server/ingest/service.h"
#include "server/metrics/run_metrics.h"
#include "server/metrics/server_metrics.h"
#include "server/npu/service.h"
#include "server/policy/service.h"
#include "server/runs/service.h"
#include "server/tables/service.h"
#include "server/transport/grpc_server.h"
#include "server/transport/http_routes.h"
#include "server/transport/http_server.h"
#include "server/verify/service.h"
#include "storage/samples.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kTokenInterval = absl::Milliseconds(500);
constexpr absl::Duration kReclaimInterval = absl::Hours(6);

void RaiseDescriptorLimit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// With a store across a network, most of them are waiting for it.
size_t ThreadsForIngest(const ServerOptions& options) {
  const size_t cores = std::max(2U, std::thread::hardware_concurrency());
  return cores + (options.store.database.empty() ? 2 : 30);
}

// What answers requests, over one store.
struct Core {
  Core(Store& store, IngestMetrics& metrics, const ServerOptions& options)
      : services{.store = store, .public_url = options.public_url},
        tokens(store),
        rate(options.max_rate),
        gate(tokens, rate),
        ingester(services, metrics, rate, options.max_bytes_in_flight,
                 ThreadsForIngest(options)),
        dispatcher(services.router, gate, ingester.workers(),
                   options.max_connections) {
    services.metrics.push_back(metrics.collectable());
    AddIngestService(services, ingester);
    AddAdminService(services, tokens);
    for (const auto add :
         {AddStoreMetrics, AddRunMetrics, AddRunsService, AddAttachService,
          AddBuildsService, AddCallsService, AddCompareService,
          AddExportService, AddFleetService, AddNpuService, AddPolicyService,
          AddTablesService, AddVerifyService}) {
      add(services);
    }
  }

  Services services;
  Tokens tokens;
  RateLimit rate;
  Gate gate;
  Ingester ingester;
  Dispatcher dispatcher;
};

class RunningServer : public Server {
 public:
  explicit RunningServer(ServerOptions options)
      : options_(std::move(options)) {}

  ~RunningServer() override {
    if (core_ != nullptr) core_->dispatcher.BeginStop();
    stopping_.Notify();
    if (admin_port_ != nullptr) unlink(admin_socket_.path.c_str());
  }

  absl::Status Start() {
    RaiseDescriptorLimit();
    SetCacheBudget(options_.cache_bytes);
    ASSIGN_OR_RETURN(tls_, Tls::Load(options_.tls));
    ASSIGN_OR_RETURN(store_, OpenStore());
    core_ = std::make_unique<Core>(*store_, metrics_, options_);
    core_->services.metrics.push_back(retention_metrics_.collectable());
    RETURN_IF_ERROR(core_->tokens.Load());
    ASSIGN_OR_RETURN(grpc_port_,
                     Listen(options_.grpc, options_.max_connections));
    ASSIGN_OR_RETURN(http_port_,
                     Listen(options_.http, /*max_connections=*/SIZE_MAX / 2));
    // On a full disk the server must still start, and answer queries.
    if (const absl::Status opened = OpenAdminPort(); !opened.ok()) {
      if (grpc_port_ == nullptr) return opened;
      LogWarning("no admin socket", {{"reason", opened.message()}});
    }
    ASSIGN_OR_RETURN(
        grpc_,
        GrpcServer::Start(core_->dispatcher,
                          {.network = grpc_port_.get(),
                           .local_admin = admin_port_.get(),
                           .tls = tls_,
                           .ready = [this] { return store_->Health().ok(); }}));
    if (http_port_ != nullptr) {
      http_.emplace(
          *http_port_, core_->dispatcher,
          NewHttpRoutes({core_->dispatcher, core_->services, core_->ingester,
                         http_port_->on_loopback(), options_.allowed_hosts}),
          tls_);
    }
    upkeep_ = std::jthread([this] { KeepUp(); });
    remeasuring_ = std::jthread([this] { MeasureAgain(); });
    token_news_ = std::jthread([this] { FollowTokens(); });
    return absl::OkStatus();
  }

  std::string grpc_address() const override { return grpc_port_->address(); }

  std::string web_address() const override {
    return (tls_.enabled() ? "https://" : "http://") + http_port_->address() +
           "/";
  }

 private:
  void MeasureAgain() {
    const absl::Status done = RemeasureOutdated(*store_, [this] {
      return stopping_.HasBeenNotified() ? absl::CancelledError()
                                         : absl::OkStatus();
    });
    // Queries go on with it, and so does the next start.
    if (!done.ok() && !absl::IsCancelled(done)) {
      LogWarning("runs not measured again", {{"reason", done.message()}});
    }
  }

  absl::StatusOr<std::unique_ptr<Store>> OpenStore() {
    return fleetprof::OpenStore(
        options_.store,
        {.folder = options_.data,
         .on_commit =
             [this](absl::Duration took) { metrics_.ObserveCommit(took); },
         .must_exist = options_.store_must_exist,
         .max_bytes = options_.retention.max_bytes,
         .pinned = options_.retention.Pinned()});
  }

  absl::StatusOr<std::unique_ptr<Listener>> Listen(const std::string& address,
                                                   size_t max_connections) {
    if (address.empty()) return nullptr;
    ASSIGN_OR_RETURN(auto listener, Listener::OnTcp(address, max_connections));
    const bool has_tokens = core_->tokens.InUse();
    if (listener->on_loopback() || options_.insecure ||
        (tls_.enabled() && has_tokens)) {
      return listener;
    }
    return absl::FailedPreconditionError(absl::StrCat(
        address, " can be reached from other machines, so it needs ",
        tls_.enabled() ? "" : "TLS (--tls-cert and --tls-key)",
        tls_.enabled() || has_tokens ? "" : " and ",
        has_tokens ? "" : "a token (fleetprof admin token create)",
        ". On a network that you trust, give --insecure"));
  }

  absl::Status OpenAdminPort() {
    ASSIGN_OR_RETURN(admin_socket_, AdminSocket::In(options_.data));
    ASSIGN_OR_RETURN(admin_port_, Listener::OnFile(admin_socket_.path));
    return absl::OkStatus();
  }

  // Other servers of the same store make and revoke tokens too.
  void FollowTokens() {
    while (!stopping_.WaitForNotificationWithTimeout(kTokenInterval)) {
      core_->tokens.Load().IgnoreError();  // The store reports its own trouble.
    }
  }

  void KeepUp() {
    Retention retention(*store_, options_.retention,
                        [this] { return stopping_.HasBeenNotified(); });
    absl::Time reclaimed = absl::Now();
    while (!stopping_.WaitForNotificationWithTimeout(
        options_.retention.interval)) {
      const absl::Time now = absl::Now();
      const RetentionPass pass = retention.Apply(now);
      retention_metrics_.Count(pass);
      absl::Status status = pass.status;
      if (now - reclaimed > kReclaimInterval) {
        reclaimed = now;
        status.Update(store_->Reclaim(now - options_.retention.max_age));
      }
      if (!status.ok()) {
        LogWarning("retention failed", {{"reason", status.message()}});
      }
    }
  }

  // Each member uses only those above it.
  const ServerOptions options_;
  Tls tls_;
  IngestMetrics metrics_;
  RetentionMetrics retention_metrics_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Core> core_;
  AdminSocket admin_socket_;
  std::unique_ptr<Listener> admin_port_;
  std::unique_ptr<Listener> grpc_port_;
  std::unique_ptr<Listener> http_port_;
  std::optional<HttpServer> http_;
  std::unique_ptr<GrpcServer> grpc_;
  absl::Notification stopping_;
  std::jthread upkeep_;
  std::jthread remeasuring_;
  std::jthread token_news_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options) {
  auto server = std::make_unique<RunningServer>(std::move(options));
  RETURN_IF_ERROR(server->Start());
  return server;
}

absl::StatusOr<AdminSocket> AdminSocket::In(const std::string& data) {
  AdminSocket socket;
  ASSIGN_OR_RETURN(socket.folder, OpenFile(data, O_RDONLY | O_DIRECTORY));
  socket.path =
      absl::StrCat("/proc/self/fd/", socket.folder.get(), "/admin.sock");
  return socket;
}

}  // namespace fleetprof
