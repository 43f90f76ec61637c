// The whole of `fleetprof-agent monitor file`, from a capture to a JSON file.

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/file.h"
#include "bench/support/child_cost.h"
#include "bench/support/must.h"
#include "bench/support/result.h"
#include "schema/npu/sample.h"

namespace fleetprof::bench {
namespace {

constexpr int kRounds = 3;
constexpr uint32_t kJobs = 2000;
constexpr uint32_t kSamplesInAJob = 250;

Descriptor Create(const std::string& path) {
  return Must(OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC));
}

// Writes a U55's samples at 1 kHz, and returns their size as JSON.
size_t WriteCapture(const std::string& path) {
  const Descriptor file = Create(path);
  size_t json_bytes = 0;
  uint32_t time = 0;
  for (uint32_t job = 0; job < kJobs; ++job) {
    std::string records;
    std::string json;
    std::string storage;
    for (uint32_t i = 1; i <= kSamplesInAJob; ++i) {
      const uint32_t cycles = i * (400'000 + job);
      const npu::Sample sample = {.timestamp = time += 400'000,
                                  .cycles = cycles,
                                  .qread = 64 * i,
                                  .status = 1,
                                  .readings = {{1, cycles},
                                               {5, cycles - i},
                                               {40, cycles / 7},
                                               {45, cycles / 31}}};
      event_recorder::AppendRecords(npu::ToEvent(sample, &storage), &records);
      npu::AppendJsonLine(sample, &json);
    }
    json_bytes += json.size();
    Must(WriteAll(file.get(), records, path));
  }
  return json_bytes;
}

void Become(std::vector<const char*> command, const std::string& output) {
  const Descriptor file = Create(output);
  dup2(file.get(), STDOUT_FILENO);
  command.push_back(nullptr);
  execvp(command[0], const_cast<char**>(command.data()));
  Abandon(ErrnoStatus(command[0]).ToString());
}

void Run() {
  const TempFolder folder = Must(TempFolder::Create());
  const std::string capture = folder.path() + "/capture.bin";
  const std::string output = folder.path() + "/output";
  const size_t json_bytes = WriteCapture(capture);
  ChildCost ours;
  ChildCost od;
  for (int round = 0; round < kRounds; ++round) {
    ours.Measure([&] {
      Become({FLEETPROF_AGENT, "monitor", "file", capture.c_str()}, output);
    });
    if (std::filesystem::file_size(output) != json_bytes) {
      Abandon("the monitor lost samples");
    }
    std::filesystem::remove(output);
    od.Measure(
        [&] { Become({"od", "-vAn", "-tu4", capture.c_str()}, output); });
    std::filesystem::remove(output);
  }
  const double millions =
      static_cast<double>(std::filesystem::file_size(capture)) /
      sizeof(event_recorder::Record) / 1e6;
  Result result = {.name = "monitor file, records to JSON",
                   .ours = millions / ours.cpu_seconds,
                   .unit = "million records a CPU second",
                   .target = 5};
  Report(result);
  result.baseline_name = "od printing the same words in decimal";
  result.baseline = millions / od.cpu_seconds;
  result.target = 1;
  Report(result);
}

}  // namespace
}  // namespace fleetprof::bench

int main() {
  fleetprof::bench::Run();
  return 0;
}
