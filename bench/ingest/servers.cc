#include "bench/ingest/servers.h"

#include <fcntl.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "bench/support/must.h"

namespace fleetprof::bench {
namespace {

namespace fs = std::filesystem;

class Discarder : public grpc::ServerGenericBidiReactor {
 public:
  Discarder() { StartRead(&request_); }

  void OnReadDone(bool ok) override {
    ok ? StartWrite(&answer_) : Finish(grpc::Status::OK);
  }
  void OnWriteDone(bool ok) override {
    ok ? StartRead(&request_) : Finish(grpc::Status::OK);
  }
  void OnDone() override { delete this; }

 private:
  grpc::ByteBuffer request_;
  grpc::Slice nothing_;
  grpc::ByteBuffer answer_{&nothing_, 1};
};

class DiscardingService : public grpc::CallbackGenericService {
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* /*context*/) override {
    return new Discarder;
  }
};

// 0 once the process has ended.
double StatusOf(pid_t process, const std::string& name) {
  std::ifstream status(absl::StrCat("/proc/", process, "/status"));
  for (std::string word; status >> word && word != name + ":";) {
  }
  double value = 0;
  status >> value;
  return value;
}

std::vector<char*> WordsOf(std::vector<std::string>& command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  return words;
}

// Without the user's settings, which could name a store that is in use.
std::vector<char*> Environment() {
  std::vector<char*> kept;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!absl::StartsWith(*variable, "FLEETPROF_")) kept.push_back(*variable);
  }
  kept.push_back(nullptr);
  return kept;
}

}  // namespace

std::string ThisProgram() { return fs::read_symlink("/proc/self/exe"); }

std::string Fleetprof() {
  return fs::path(ThisProgram()).parent_path() / "../../bin/fleetprof";
}

double PeakOfCommand(std::vector<std::string> command) {
  pid_t process = 0;
  if (posix_spawn(&process, command[0].c_str(), nullptr, nullptr,
                  WordsOf(command).data(), Environment().data()) != 0) {
    Abandon(command[0] + " did not start");
  }
  // What the kernel gives at the end would have this process's own peak in it.
  double peak = 0;
  int status = 0;
  while (waitpid(process, &status, WNOHANG) == 0) {
    peak = std::max(peak, StatusOf(process, "VmHWM"));
    absl::SleepFor(absl::Milliseconds(5));
  }
  if (status != 0) Abandon(command[0] + " failed");
  return peak;
}

double ServerProcess::Status(const std::string& name) const {
  return StatusOf(process_, name);
}

ServerProcess ServerProcess::Ours() {
  return ServerProcess({Fleetprof(), "serve", "--grpc=127.0.0.1:0",
                        "--http=127.0.0.1:0", "--max-rate=1e9",
                        "--max-connections=20000"});
}

ServerProcess ServerProcess::Discarding() {
  return ServerProcess({ThisProgram(), "discard"});
}

ServerProcess::ServerProcess(std::vector<std::string> command)
    : folder_(Must(TempFolder::Create())) {
  const std::vector<char*> words = WordsOf(command);
  const std::vector<char*> variables = Environment();
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) Abandon("no pipe");
  process_ = fork();
  if (process_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDOUT_FILENO);
    if (chdir(folder_.path().c_str()) == 0) {
      execve(words[0], words.data(), variables.data());
    }
    _exit(1);
  }
  close(ends[1]);
  const Descriptor output(ends[0]);
  std::string line(256, '\0');
  if (read(output.get(), line.data(), line.size()) <= 0) {
    Abandon(command[0] + " did not start");
  }
  const size_t start = line.find("127.");
  address_ = line.substr(start, line.find(',') - start);
}

void ServerProcess::Stop() {
  if (process_ == 0) return;
  kill(process_, SIGTERM);
  waitpid(std::exchange(process_, 0), nullptr, 0);
}

double ServerProcess::DiskBytes() const {
  double bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder_.path())) {
    // The reserve is empty space, of a bounded size.
    if (entry.is_regular_file() && entry.path().filename() != "reserve")
      bytes += static_cast<double>(entry.file_size());
  }
  return bytes;
}

void ServeAndDiscard() {
  DiscardingService service;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(),
                           &port);
  builder.RegisterCallbackGenericService(&service);
  const auto server = builder.BuildAndStart();
  std::cout << absl::StrCat("127.0.0.1:", port, ",") << std::flush;
  server->Wait();
}

}  // namespace fleetprof::bench
