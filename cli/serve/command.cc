#include "cli/serve/command.h"

#include <malloc.h>
#include <sys/prctl.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/faults.h"
#include "base/file.h"
#include "base/log.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "cli/common/selection_flags.h"
#include "cli/serve/config.h"
#include "server/app/server.h"

namespace fleetprof {
namespace {

constexpr uint64_t kLeastSizeBytes = 1'000'000;

struct ServeFlags {
  void AddTo(Command& command);
  absl::StatusOr<ServerOptions> Parse() const;

  ServerOptions options;
  std::string config;
  std::string max_age;
  std::string max_size;
  std::vector<std::string> pins;
  std::string retention_interval = "1m";
  std::string max_in_flight;
  std::string cache_size;
  std::string log_format = "json";
};

void ServeFlags::AddTo(Command& command) {
  command
      .Add("--data", &options.data,
           "The folder that holds the store; with --store, only scratch files")
      .Shown("DIR");
  command
      .Add("--store", &options.store.database,
           "A PostgreSQL database that servers share, in place of SQLite")
      .Shown("postgres://...");
  command
      .Add("--blobs", &options.store.blobs,
           "With --store: a bucket for originals, skeletons and artifacts")
      .Shown("s3://BUCKET/PREFIX");
  command.Add("--grpc", &options.grpc, "Where agents and commands connect")
      .Shown("HOST:PORT");
  command.Add("--http", &options.http, "Where the page, API and metrics are")
      .Shown("HOST:PORT");
  command.Add("--tls-cert", &options.tls.cert, "The certificate of both ports")
      .Shown("FILE");
  command.Add("--tls-key", &options.tls.key, "Its key").Shown("FILE");
  command
      .Add("--tls-client-ca", &options.tls.client_ca,
           "Require client certificates from this authority")
      .Shown("FILE");
  command.Add("--insecure", &options.insecure,
              "Listen beyond loopback without TLS and tokens");
  command
      .Add("--allow-host", &options.allowed_hosts,
           "A name to answer to besides localhost, such as a proxy's")
      .Shown("NAME");
  command
      .Add("--public-url", &options.public_url,
           "The web page's address as users reach it, for links in answers")
      .Shown("URL");
  command.Add("--max-age", &max_age, "Delete runs older than this, such as 90d")
      .Shown("DURATION");
  command
      .Add("--max-size", &max_size,
           "Delete the oldest runs beyond this, such as 100GB")
      .Shown("SIZE");
  command.Add("--pin", &pins, "Keep the runs that match, such as build=41")
      .Shown("SELECTOR");
  command
      .Add("--retention-interval", &retention_interval,
           "How often to look for runs to delete")
      .Shown("DURATION");
  command
      .Add("--max-connections", &options.max_connections,
           "Open gRPC connections")
      .InRange(2, 1e6);
  command
      .Add("--max-in-flight", &max_in_flight,
           "Bytes of runs that are being received and stored (default 528MiB)")
      .Shown("SIZE");
  command
      .Add("--cache-size", &cache_size,
           "Memory for what was read or worked out before (default 128MiB)")
      .Shown("SIZE");
  command
      .Add("--max-rate", &options.max_rate,
           "Requests and runs a second for each client")
      .InRange(0.01, 1e9);
  command.Add("--log-format", &log_format, "How to write the log")
      .OneOf({"json", "text"});
  command.Add("--config", &config, "A TOML file of these, each as NAME = VALUE")
      .Shown("FILE");
  command.TakeEnvironment();
}

absl::StatusOr<absl::Duration> PositiveDuration(const std::string& flag,
                                                const std::string& text) {
  ASSIGN_OR_RETURN(const absl::Duration duration,
                   About(flag, ParseDuration(text)));
  if (duration <= absl::ZeroDuration()) {
    return Invalid(flag, ": it must be more than zero");
  }
  return duration;
}

// A size that lost its unit would have the server delete or refuse every run.
absl::StatusOr<uint64_t> WorkableSize(const std::string& flag,
                                      const std::string& text) {
  ASSIGN_OR_RETURN(const uint64_t bytes, About(flag, ParseSize(text)));
  if (bytes < kLeastSizeBytes) {
    return Invalid(flag, ": the least is 1MB; give a unit, such as 100GB");
  }
  return bytes;
}

absl::StatusOr<ServerOptions> ServeFlags::Parse() const {
  ServerOptions parsed = options;
  if (parsed.grpc.empty() || parsed.http.empty()) {
    return Invalid("--grpc and --http each need a HOST:PORT");
  }
  const std::string& url = parsed.public_url;
  if (!url.empty() &&
      (!(url.starts_with("http://") || url.starts_with("https://")) ||
       url.find_first_of(" \t\r\n<>\"?#\\") != std::string::npos)) {
    return Invalid(
        "--public-url: expected an address such as "
        "https://fleetprof.example.com");
  }
  RetentionPolicy& retention = parsed.retention;
  if (!max_age.empty()) {
    ASSIGN_OR_RETURN(retention.max_age, PositiveDuration("--max-age", max_age));
    RETURN_IF_ERROR(About("--max-age", RefuseBareMinutes(max_age)));
  }
  if (!max_size.empty()) {
    ASSIGN_OR_RETURN(retention.max_bytes, WorkableSize("--max-size", max_size));
  }
  ASSIGN_OR_RETURN(retention.interval, PositiveDuration("--retention-interval",
                                                        retention_interval));
  for (const std::string& pin : pins) {
    ASSIGN_OR_RETURN(Selector selector, About("--pin", Selector::Parse(pin)));
    retention.pins.push_back(std::move(selector));
  }
  if (!cache_size.empty()) {
    ASSIGN_OR_RETURN(parsed.cache_bytes,
                     WorkableSize("--cache-size", cache_size));
  }
  if (!max_in_flight.empty()) {
    ASSIGN_OR_RETURN(parsed.max_bytes_in_flight,
                     WorkableSize("--max-in-flight", max_in_flight));
  }
  return parsed;
}

void TuneProcess() {
  // A usual run's buffers come from the heap, and stay there for the next one.
  mallopt(M_MMAP_THRESHOLD, 4 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 32 * kMiB);
  // From Linux 6.16 a process has as few as 16 lists for its waiting threads,
  // and each agent's stream is two of those. Older kernels refuse this call.
  constexpr int kFutexHash = 78;
  constexpr int kSetSlots = 1;
  prctl(kFutexHash, kSetSlots, 8192, 0, 0);
}

absl::StatusOr<Exit> Serve(const ServeFlags& flags) {
  ASSIGN_OR_RETURN(const ServerOptions options, flags.Parse());
  if (flags.log_format == "json") LogAsJson();
  SurviveFailedWrites();
  TuneProcess();
  CatchStopSignals();
  ASSIGN_OR_RETURN(auto server, Server::Start(options));
  LogInfo("serving", {{"data", options.data},
                      {"grpc", server->grpc_address()},
                      {"http", server->web_address()}});
  // Nobody need be reading this line.
  WriteFile("-",
            absl::StrCat("fleetprof is serving: gRPC ", server->grpc_address(),
                         ", web page ", server->web_address(), "\n"))
      .IgnoreError();
  while (!WaitForStop(absl::Hours(1))) {
  }
  LogInfo("finishing the calls in progress");
  server.reset();
  LogInfo("stopped");
  return Exit::kSuccess;
}

}  // namespace

void AddServeCommand(Command& program) {
  Command& command = program.AddCommand(
      "serve", "Run the server",
      "fleetprof serve --data /var/lib/fleetprof --max-age 90d\n"
      "fleetprof serve --config /etc/fleetprof/server.toml");
  auto& flags = command.Own<ServeFlags>();
  flags.AddTo(command);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    if (!flags.config.empty()) {
      RETURN_IF_ERROR(ApplyConfig(flags.config, command));
    }
    return Serve(flags);
  });
}

}  // namespace fleetprof
