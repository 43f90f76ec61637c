#ifndef FLEETPROF_BENCH_INGEST_SERVERS_H_
#define FLEETPROF_BENCH_INGEST_SERVERS_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.h"

namespace fleetprof::bench {

// A server in a process of its own, which ends with this object.
class ServerProcess {
 public:
  // `fleetprof serve` on an empty store.
  static ServerProcess Ours();
  // This program's ServeAndDiscard.
  static ServerProcess Discarding();
  ServerProcess(const ServerProcess&) = delete;
  ~ServerProcess() { Stop(); }

  void Stop();
  const std::string& address() const { return address_; }
  double ResidentBytes() const;
  double DiskBytes() const;

 private:
  explicit ServerProcess(std::vector<std::string> command);

  TempFolder folder_;
  pid_t process_ = 0;
  std::string address_;
};

// Answers each gRPC message with an empty one, without even parsing it.
void ServeAndDiscard();

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_INGEST_SERVERS_H_
