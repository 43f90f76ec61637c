#include "bench/ingest/models.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "agent/push/client.h"
#include "analysis/quantile.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/pieces.h"
#include "bench/ingest/servers.h"
#include "bench/support/must.h"
#include "bench/support/result.h"
#include "fleetprof/v1/attach.pb.h"

namespace fleetprof::bench {
namespace {

constexpr uint64_t kProgramBytes = 4'000'000'000;
constexpr int kPushes = 301;

void ReportPeak(const std::string& name, double kilobytes) {
  Report({.name = "attaching 4 GB: peak memory of " + name,
          .ours = kilobytes * 1024 / 1e6,
          .unit = "MB",
          .goal = Goal::kAtMost,
          .target = 150});
}

v1::Artifact ProgramIn(const Bytes& content) {
  v1::Artifact artifact;
  artifact.set_name("large.pte");
  artifact.set_kind(v1::ARTIFACT_KIND_PROGRAM);
  artifact.set_sha256(HashOf(content));
  return artifact;
}

}  // namespace

void UploadWhole(const std::string& address, const std::string& path) {
  const Bytes content = Must(Bytes::Map(path));
  const auto channel = Connect({.address = address});
  v1::AttachRequest request;
  const v1::Artifact& artifact = *request.add_artifacts() = ProgramIn(content);
  Must(PushClient(*channel).Provide({{artifact, content}}));
  Must(channel->Call<v1::AttachResponse>("Ingest/Attach", request));
}

void LargeModels() {
  const TempFolder folder = Must(TempFolder::Create());
  const std::string path = folder.path() + "/large.pte";
  std::filesystem::copy_file("examples/samples/convnet.pte", path);
  std::filesystem::resize_file(path, kProgramBytes);
  const ServerProcess server = ServerProcess::Ours();
  ReportPeak("`attach`, which leaves the weights out",
             PeakOfCommand(
                 {Fleetprof(), "attach", path, "--server", server.address()}));
  ReportPeak("a client that uploads it whole",
             PeakOfCommand({ThisProgram(), "upload", server.address(), path}));

  std::array<v1::PushRequest, 2> runs;
  for (v1::PushRequest& run : runs) {
    run.set_payload(Must(ReadFile("examples/samples/convnet_x10.etdp", kMiB)));
    (*run.mutable_labels())["method"] = "forward";
  }
  *runs[1].add_artifacts() = ProgramIn(Must(Bytes::Map(path)));
  const auto channel = Connect({.address = server.address()});
  std::array<std::vector<double>, 2> times;
  for (int i = 0; i < 2 * kPushes; ++i) {
    runs[i % 2].set_id(RandomId());
    const absl::Time start = absl::Now();
    Must(channel->Call<v1::PushResponse>("Ingest/Push", runs[i % 2]));
    times[i % 2].push_back(absl::ToDoubleMilliseconds(absl::Now() - start));
  }
  for (std::vector<double>& own : times) std::ranges::sort(own);
  ReportPeak("the server", server.Status("VmHWM"));
  Report({"a push that names a program of 4 GB", Quantile(times[1], 0.5), "ms",
          "one that names none", Quantile(times[0], 0.5), Goal::kAtMost, 1.2});
}

}  // namespace fleetprof::bench
