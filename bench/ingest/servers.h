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
  double DiskBytes() const;
  // A number in its /proc status, such as "Threads" or, in kB, "VmHWM".
  double Status(const std::string& name) const;

 private:
  explicit ServerProcess(std::vector<std::string> command);

  TempFolder folder_;
  pid_t process_ = 0;
  std::string address_;
};

// Runs one of this build's programs, and gives its peak resident size in kB.
double PeakOfCommand(std::vector<std::string> command);
std::string ThisProgram();
std::string Fleetprof();

// Answers each gRPC message with an empty one, without even parsing it.
void ServeAndDiscard();

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_INGEST_SERVERS_H_
